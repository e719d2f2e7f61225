"""Bindings to the part of csrc/mixture that reads columns."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclust._native.run cimport Run, fc_run, fc_status

import numpy as np


cdef extern from "mixture/scaling.h" nogil:
    ctypedef struct fc_scale:
        double usual
        double knee
        double origin
        double unit
        double limit
    ctypedef struct fc_number_column:
        const char *cells
        int64_t stride
        bint is_float32
        fc_scale scale
    ctypedef struct fc_scaling:
        const fc_number_column *columns
        int64_t n_rows
        int64_t n_columns
        double *out
        double *log_slopes
    fc_status fc_scale_numbers(fc_run *run, const fc_scaling *scaling)

cdef extern from "mixture/columns.h" nogil:
    ctypedef struct fc_tally:
        double *values
        double *masses
        int64_t count
    ctypedef enum fc_reading:
        FC_READ_PLAIN
        FC_READ_NUMBER
        FC_READ_LOG
        FC_READ_EITHER
        FC_READ_ANY
    void fc_merge_ties(fc_tally *tally)
    fc_status fc_choose_scale(fc_run *run, const fc_tally *tally, fc_reading reading, bint is_wide,
                              fc_scale *scale, double *rounding)
    fc_status fc_find_valleys(fc_run *run, const double *rising, int64_t n, int64_t count,
                              uint8_t *is_low)

cdef extern from "mixture/repeats.h" nogil:
    ctypedef struct fc_column_table:
        const double *cells
        const int64_t *order
        const uint8_t *is_number
        int32_t n_columns
        int32_t n_rows
    fc_status fc_find_repeats(fc_run *run, const fc_column_table *table, int32_t *sources)


cdef dict READINGS = {
    "plain": FC_READ_PLAIN, "number": FC_READ_NUMBER, "log": FC_READ_LOG, "either": FC_READ_EITHER,
    "any": FC_READ_ANY,
}


def merge_ties(double[::1] values, double[::1] masses):
    cdef fc_tally tally = fc_tally(&values[0], &masses[0], len(values))
    with nogil:
        fc_merge_ties(&tally)
    return tally.count


def choose_scale(Run run, double[::1] values, double[::1] masses, str reading, bint is_wide):
    cdef fc_tally tally = fc_tally(&values[0], &masses[0], len(values))
    cdef fc_reading how = <fc_reading><int>READINGS[reading]
    cdef fc_scale found
    cdef double rounding
    cdef fc_status status
    with nogil:
        status = fc_choose_scale(run.c, &tally, how, is_wide, &found, &rounding)
    run.check(status)
    return (found.usual, found.knee, found.origin, found.unit, found.limit), rounding


def find_valleys(Run run, const double[::1] rising, int64_t count):
    cdef int64_t n = len(rising)
    is_low = np.empty(n - count, bool)
    cdef uint8_t[::1] out = is_low.view(np.uint8)
    cdef fc_status status
    with nogil:
        status = fc_find_valleys(run.c, &rising[0], n, count, &out[0])
    run.check(status)
    return is_low


def find_repeats(Run run, const double[:, ::1] cells, const int64_t[:, ::1] order,
                 const uint8_t[::1] is_number):
    cdef fc_column_table table = fc_column_table(
        &cells[0, 0], &order[0, 0], &is_number[0], cells.shape[0], cells.shape[1]
    )
    sources = np.empty(table.n_columns, np.int32)
    cdef int32_t[::1] out = sources
    cdef fc_status status
    with nogil:
        status = fc_find_repeats(run.c, &table, &out[0])
    run.check(status)
    return sources


def scale(Run run, list columns, const double[:, ::1] scales, int64_t n_rows):
    cdef uint8_t[::1] space = np.empty((len(columns) + 1) * sizeof(fc_number_column), np.uint8)
    cdef fc_number_column *views = <fc_number_column *>&space[0]
    cdef const float[:] narrow
    cdef const double[:] wide
    cdef Py_ssize_t j
    for j, cells in enumerate(columns):
        views[j].is_float32 = cells.dtype == np.float32
        if views[j].is_float32:
            narrow = cells
            views[j].cells, views[j].stride = <const char *>&narrow[0], narrow.strides[0]
        else:
            wide = cells
            views[j].cells, views[j].stride = <const char *>&wide[0], wide.strides[0]
        views[j].scale = fc_scale(
            scales[j, 0], scales[j, 1], scales[j, 2], scales[j, 3], scales[j, 4]
        )
    out, log_slopes = np.empty((n_rows, len(columns))), np.empty(n_rows)
    cdef double[:, ::1] numbers = out
    cdef double[::1] slopes = log_slopes
    cdef fc_scaling scaling = fc_scaling(views, n_rows, len(columns), &numbers[0, 0], &slopes[0])
    cdef fc_status status
    with nogil:
        status = fc_scale_numbers(run.c, &scaling)
    run.check(status)
    return out, log_slopes
