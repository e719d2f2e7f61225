"""Bindings to the C core: buffers in, GIL off, status to exception."""
