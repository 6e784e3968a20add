"""CDORPF: imputation, a variational autoencoder and a tuned forest."""
