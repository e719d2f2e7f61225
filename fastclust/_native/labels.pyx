"""Numbering and counting labels."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclust._native.run cimport Run, fc_run, fc_status

import math

import numpy as np


cdef extern from "validity/agreement.h" nogil:
    ctypedef struct fc_integers:
        const void *values
        int64_t count
        bint is_wide
        int64_t least
        int64_t greatest

    ctypedef struct fc_group_sizes:
        const int64_t *sizes
        const int64_t *repeats
        int64_t count

    fc_status fc_number_integers(fc_run *run, fc_integers integers, int64_t low, int32_t *codes,
                                 uint8_t *is_used, int *is_within)
    fc_status fc_count_cells(fc_run *run, const int32_t *classes, const int32_t *clusters,
                             int64_t n, int64_t width, int32_t *counts)
    fc_status fc_count_pairs(fc_run *run, fc_integers first, fc_integers second, int32_t *counts,
                             int *is_within)
    fc_status fc_expected_bits(fc_run *run, fc_group_sizes classes, fc_group_sizes clusters,
                               int64_t n, double *parts)


cdef fc_integers view_integers(values, int64_t least, int64_t greatest) except *:
    cdef const uint8_t[::1] raw = values.view(np.uint8)
    return fc_integers(&raw[0], len(values), values.itemsize == 8, least, greatest)


cdef object few_of(values):
    """These mostly show the whole range, which saves two passes over all."""
    return values[:: len(values) // 1000 | 1]


def number_integers(Run run, values, bint from_zero):
    """(codes, the sorted distinct values), or None if these lie too far apart for a table."""
    few = few_of(values)
    found = number_within(run, values, from_zero, few.min(), few.max())
    if found is False:
        found = number_within(run, values, from_zero, values.min(), values.max())
    return found


cdef object number_within(Run run, values, bint from_zero, least, greatest):
    """The same, or False if a value lies outside that range."""
    least, greatest = int(least), int(greatest)
    if greatest - least > min(len(values) + 2**16, 2**30) or greatest >= 2**62:
        return None
    cdef int64_t low = min(max(least, 0), greatest + 1) if from_zero else least
    cdef int64_t span = greatest + 1 - low
    values = np.require(values, np.int32 if values.dtype == np.int32 else np.int64, ["C", "A"])
    cdef fc_integers integers = view_integers(values, least, greatest)
    codes, is_used = np.empty(len(values), np.int32), np.empty(span, np.uint8)
    cdef int32_t[::1] codes_out = codes
    cdef uint8_t[::1] used_out = is_used
    cdef fc_status status
    cdef int is_within
    with nogil:
        status = fc_number_integers(run.c, integers, low, &codes_out[0], &used_out[0], &is_within)
    run.check(status)
    return (codes, low + is_used.nonzero()[0]) if is_within else False


def count_cells(Run run, classes, int64_t n_classes, clusters, int64_t width):
    """The filled cells as class * width + cluster % width, rising, and their counts.

    Rows of class -1 are left out.
    """
    if n_classes * width > len(classes) + 2**16:
        cells = classes.astype(np.int64) * width + clusters % width
        return np.unique(cells[classes >= 0], return_counts=True)
    table = np.zeros((n_classes + 1, width), np.int32)
    cdef const int32_t[::1] first = classes, second = clusters
    cdef int32_t[:, ::1] out = table
    cdef fc_status status
    with nogil:
        status = fc_count_cells(run.c, &first[0], &second[0], first.shape[0], width, &out[0, 0])
    run.check(status)
    counts = np.concatenate([table[1:, 1:], table[1:, :1]], axis=1).ravel()
    cells = counts.nonzero()[0]
    return cells, counts[cells].astype(np.int64)


def count_pairs(Run run, first, second):
    """The distinct pairs of two arrays of int32 or int64, as two arrays, and their counts.

    None unless a few rows show the ranges, and those are short.
    """
    first, second = np.require(first, None, ["C", "A"]), np.require(second, None, ["C", "A"])
    cdef fc_integers a = view_integers(first, few_of(first).min(), few_of(first).max())
    cdef fc_integers b = view_integers(second, few_of(second).min(), few_of(second).max())
    shape = (<object>a.greatest - a.least + 1, <object>b.greatest - b.least + 1)
    if shape[0] * shape[1] > len(first) // 16 or max(a.greatest, b.greatest) >= 2**62:
        return None
    table = np.zeros(shape, np.int32)
    cdef int32_t[:, ::1] out = table
    cdef fc_status status
    cdef int is_within = False
    with nogil:
        status = fc_count_pairs(run.c, a, b, &out[0, 0], &is_within)
    run.check(status)
    rows, columns = table.nonzero()
    return (rows + a.least, columns + b.least, table[rows, columns]) if is_within else None


def expected_bits(Run run, class_sizes, cluster_sizes):
    """The mutual information by chance. The classes hold all rows, and the clusters may not."""
    cdef const int64_t[::1] a, a_repeats, b, b_repeats
    a, a_repeats = np.unique(class_sizes[class_sizes > 0], return_counts=True)
    b, b_repeats = np.unique(cluster_sizes[cluster_sizes > 0], return_counts=True)
    parts = np.empty(a.shape[0])
    cdef double[::1] out = parts
    cdef int64_t n = class_sizes.sum()
    cdef fc_status status
    with nogil:
        status = fc_expected_bits(
            run.c, fc_group_sizes(&a[0], &a_repeats[0], a.shape[0]),
            fc_group_sizes(&b[0], &b_repeats[0], b.shape[0]), n, &out[0],
        )
    run.check(status)
    return math.fsum(parts)
