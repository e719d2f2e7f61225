"""Bindings to csrc/mixture."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclust._native.run cimport Kept, Run, fc_run, fc_status

import numpy as np


cdef extern from "mixture/arrays.h" nogil:
    ctypedef enum fc_function:
        FC_EXP
        FC_LOG
        FC_LOG_GAMMA
    ctypedef struct fc_product:
        const double *left
        int64_t row_stride
        int64_t depth_stride
        const double *right
        int64_t n_rows
        int64_t depth
        int64_t width
        double *out
    fc_status fc_apply(fc_run *run, fc_function function, double *values, int64_t count)
    fc_status fc_multiply(fc_run *run, const fc_product *product)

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

cdef extern from "mixture/expect.h" nogil:
    ctypedef struct fc_mixture:
        int64_t n_clusters
        int64_t n_numbers
        int64_t n_items
        bint is_diagonal
        const double *log_shares
        const double *means
        const double *covariances
        const double *log_chances
        const double *blur
        double *prepared
    ctypedef struct fc_mixture_rows:
        int64_t n_rows
        const double *numbers
        const int64_t *indptr
        const int32_t *items
        const double *weights
        const int32_t *groups
        int32_t span
    ctypedef struct fc_expectation:
        double log_likelihood
        double *sizes
        double *gaps
        double *sums
        double *scatters
        double *counts
        int32_t *labels
        double *log_densities
        double *probabilities
    fc_status fc_mixture_prepare(fc_run *run, fc_mixture *model)
    fc_status fc_mixture_expect(fc_run *run, const fc_mixture *model, const fc_mixture_rows *rows,
                                fc_expectation *out)


cdef double *doubles(array) except? NULL:
    """The cells of a contiguous float64 array of any shape, or NULL for None."""
    if array is None:
        return NULL
    cdef const double[::1] cells = array.reshape(-1)
    if not array.flags.c_contiguous:
        raise ValueError("the core needs a contiguous array")
    return <double *>&cells[0]


cdef object apply(Run run, fc_function function, values):
    out = np.array(values, np.float64, order="C")
    cdef double *cells = doubles(out)
    cdef int64_t count = out.size
    cdef fc_status status
    with nogil:
        status = fc_apply(run.c, function, cells, count)
    run.check(status)
    return out


def exp(Run run, values):
    return apply(run, FC_EXP, values)


def log(Run run, values):
    return apply(run, FC_LOG, values)


def log_gamma(Run run, values):
    return apply(run, FC_LOG_GAMMA, values)


def multiply(Run run, const double[:, :] left, right):
    padded = np.zeros((left.shape[1], -(-right.shape[1] // 8) * 8))
    padded[:, :right.shape[1]] = right
    out = np.zeros((left.shape[0], padded.shape[1]))
    cdef fc_product product = fc_product(
        &left[0, 0], left.strides[0] // 8, left.strides[1] // 8, doubles(padded),
        left.shape[0], left.shape[1], padded.shape[1], doubles(out)
    )
    cdef fc_status status
    with nogil:
        status = fc_multiply(run.c, &product)
    run.check(status)
    return np.ascontiguousarray(out[:, :right.shape[1]])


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
    cdef fc_scaling scaling = fc_scaling(
        views, n_rows, len(columns), doubles(out), doubles(log_slopes)
    )
    cdef fc_status status
    with nogil:
        status = fc_scale_numbers(run.c, &scaling)
    run.check(status)
    return out, log_slopes


cdef int view_mixture(model, blur, fc_mixture *mixture) except -1:
    mixture[0] = fc_mixture(
        len(model.means), model.means.shape[1], len(model.log_chances),
        model.covariances.ndim == 2, doubles(model.log_shares), doubles(model.means),
        doubles(model.covariances), doubles(model.log_chances), doubles(blur), NULL
    )
    return 0


cdef class KeptMixture(Kept):
    """A model without blur, factorised. It stands in for the model in `expect`."""

    cdef fc_mixture mixture

    def __cinit__(self, Run run, model):
        cdef fc_status status
        blur = np.zeros(model.means.shape[1])
        view_mixture(model, blur, &self.mixture)
        with nogil:
            status = fc_mixture_prepare(run.c, &self.mixture)
        arrays = model.log_shares, model.means, model.covariances, model.log_chances, blur
        self.take(run, status, arrays)


def expect(Run run, model, blur, rows, const int32_t[::1] groups=None, int32_t span=1, sums=None,
           int32_t[::1] labels=None, log_densities=None, probabilities=None):
    cdef fc_mixture mixture
    if isinstance(model, KeptMixture):
        mixture = (<KeptMixture>model).mixture
    else:
        view_mixture(model, blur, &mixture)
    cdef fc_mixture_rows view = fc_mixture_rows(
        len(rows.numbers), doubles(rows.numbers), NULL, NULL, doubles(rows.weights), NULL, span
    )
    cdef fc_expectation out = fc_expectation(
        0, NULL, NULL, NULL, NULL, NULL, NULL, doubles(log_densities), doubles(probabilities)
    )
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] items
    cdef fc_status status
    if rows.items is not None:
        indptr, items = rows.items.indptr, rows.items.indices
        view.indptr, view.items = &indptr[0], &items[0]
    if groups is not None:
        view.groups = &groups[0]
    if labels is not None:
        out.labels = &labels[0]
    if sums is not None:
        out.sizes, out.gaps, out.sums = doubles(sums[0]), doubles(sums[1]), doubles(sums[2])
        out.scatters, out.counts = doubles(sums[3]), doubles(sums[4])
    with nogil:
        status = fc_mixture_expect(run.c, &mixture, &view, &out)
    run.check(status)
    return out.log_likelihood
