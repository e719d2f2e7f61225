"""Everyday calls beside their fastest peers, on inputs of many kinds. `make sweep` runs it."""
