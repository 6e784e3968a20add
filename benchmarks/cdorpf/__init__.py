"""The comparisons of the CDORPF paper, repeated without its leaks."""
