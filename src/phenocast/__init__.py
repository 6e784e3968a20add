"""Disease prediction whose reported accuracy holds on new patients."""
