"""Holds threadpoolctl's limit. It finds libraries by file name, so this one bears ours."""

cdef Py_ssize_t limit = 0


def get_limit():
    return limit


def set_limit(Py_ssize_t n_threads):
    """0 lifts the limit."""
    global limit
    limit = n_threads
