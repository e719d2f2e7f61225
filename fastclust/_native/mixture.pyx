"""Bindings to csrc/mixture."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset, strcmp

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
        int32_t *hashes
        int64_t most_gaps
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

cdef extern from "mixture/maximize.h" nogil:
    const double FC_MOST_BACKGROUND
    const double FC_LEAST_VARIANCE
    ctypedef enum fc_covariance:
        FC_FULL
        FC_TIED
        FC_DIAGONAL
        FC_SPHERICAL
    ctypedef struct fc_family:
        int64_t n_clusters
        int64_t n_numbers
        int64_t n_items
        fc_covariance covariance
        bint has_prior
        bint has_background
        const double *rounding
        const int32_t *column_of
    ctypedef struct fc_components:
        double *log_shares
        double *means
        double *covariances
        double *log_chances
    ctypedef struct fc_prior:
        double rows
        double *covariance
        double *blur
        double *pseudo_counts
        double pseudo_size
    fc_status fc_maximize(fc_run *run, const fc_family *family, const fc_components *old,
                          const fc_expectation *sums, const fc_prior *prior,
                          const fc_components *out)

cdef extern from "mixture/prior.h" nogil:
    ctypedef struct fc_item_counts:
        int64_t n_entries
        int64_t n_columns
        int64_t n_clusters
        const double *counts
        const double *frequencies
        const int64_t *columns
        const double *totals
    fc_status fc_choose_strengths(fc_run *run, const fc_item_counts *counts, double *strengths)
    fc_status fc_choose_prior(fc_run *run, const fc_family *family, const fc_expectation *sums,
                              fc_prior *prior)

cdef extern from "mixture/climb.h" nogil:
    ctypedef struct fc_climb:
        fc_family family
        double tol
        double rival
        int64_t max_steps
        fc_components models[3]
        fc_prior prior
        fc_expectation sums
        int current
        int64_t n_steps
        double score
        double gain
        bint is_done
    fc_status fc_climb_step(fc_run *run, fc_climb *climb)
    fc_status fc_climb_rows(fc_run *run, fc_climb *climb, const fc_mixture_rows *rows)


MOST_BACKGROUND = FC_MOST_BACKGROUND
LEAST_VARIANCE = FC_LEAST_VARIANCE

cdef dict COVARIANCES = {
    "full": FC_FULL, "tied": FC_TIED, "diagonal": FC_DIAGONAL, "spherical": FC_SPHERICAL
}


cdef double *doubles(array) except? NULL:
    """The cells of a contiguous float64 array of any shape, or NULL for None."""
    if array is None:
        return NULL
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef bint is_double = strcmp(view.format, "d") == 0
    cdef double *cells = <double *>view.buf
    PyBuffer_Release(&view)
    if not is_double:
        raise ValueError("the core needs an aligned float64 array")
    return cells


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


cdef int view_rows(rows, fc_mixture_rows *view) except -1:
    view[0] = fc_mixture_rows(
        len(rows.numbers), doubles(rows.numbers), NULL, NULL, doubles(rows.weights), NULL, 1,
        NULL, 0
    )
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] items
    if rows.items is not None:
        indptr, items = rows.items.indptr, rows.items.indices
        view.indptr, view.items = &indptr[0], &items[0]
    return 0


cdef fc_expectation view_sums(sums) except *:
    return fc_expectation(
        0, doubles(sums[0]), doubles(sums[1]), doubles(sums[2]), doubles(sums[3]),
        doubles(sums[4]), NULL, NULL, NULL
    )


def expect(Run run, model, blur, rows, const int32_t[::1] groups=None, int32_t span=1, sums=None,
           int32_t[::1] labels=None, log_densities=None, probabilities=None):
    cdef fc_mixture mixture
    if isinstance(model, KeptMixture):
        mixture = (<KeptMixture>model).mixture
    else:
        view_mixture(model, blur, &mixture)
    cdef fc_mixture_rows view
    view_rows(rows, &view)
    cdef fc_expectation out = view_sums(sums or (None,) * 5)
    out.log_densities, out.probabilities = doubles(log_densities), doubles(probabilities)
    cdef fc_status status
    if groups is not None:
        view.groups, view.span = &groups[0], span
    if labels is not None:
        out.labels = &labels[0]
    with nogil:
        status = fc_mixture_expect(run.c, &mixture, &view, &out)
    run.check(status)
    return out.log_likelihood


cdef fc_family view_family(family, int64_t k) except *:
    cdef const int32_t[::1] column_of = family.column_of
    return fc_family(
        k, len(family.rounding), len(column_of), <fc_covariance><int>COVARIANCES[family.covariance],
        family.has_prior, family.has_background, doubles(family.rounding), &column_of[0]
    )


cdef fc_components view_components(arrays) except *:
    return fc_components(
        doubles(arrays[0]), doubles(arrays[1]), doubles(arrays[2]), doubles(arrays[3])
    )


cdef fc_prior view_prior(prior) except *:
    return fc_prior(prior[0], doubles(prior[1]), doubles(prior[2]), doubles(prior[3]), prior[4])


cdef list empty_like(arrays):
    return [np.empty(own.shape) for own in arrays]


cdef list copy_of(arrays):
    return [own.copy() for own in arrays]


def choose_strengths(Run run, const double[::1] counts, const double[::1] frequencies,
                     const int64_t[::1] columns, const double[:, ::1] totals):
    cdef fc_item_counts listed = fc_item_counts(
        len(counts), totals.shape[0], totals.shape[1], &counts[0], &frequencies[0], &columns[0],
        &totals[0, 0]
    )
    strengths = np.empty(totals.shape[0])
    cdef double *out = doubles(strengths)
    cdef fc_status status
    with nogil:
        status = fc_choose_strengths(run.c, &listed, out)
    run.check(status)
    return strengths


def choose_prior(Run run, family, sums):
    cdef fc_family kind = view_family(family, len(sums[0]))
    cdef fc_expectation given = view_sums(sums)
    arrays = [np.empty(sums[3].shape[1:]), np.empty(kind.n_numbers), np.empty(kind.n_items)]
    cdef fc_prior prior = view_prior((0, *arrays, 0))
    cdef fc_status status
    with nogil:
        status = fc_choose_prior(run.c, &kind, &given, &prior)
    run.check(status)
    return prior.rows, *arrays, prior.pseudo_size


def maximize(Run run, family, old, sums, prior):
    arrays = empty_like(old)
    cdef fc_family kind = view_family(family, len(sums[0]))
    cdef fc_components before = view_components(old), after = view_components(arrays)
    cdef fc_expectation given = view_sums(sums)
    cdef fc_prior drawn_to = view_prior(prior)
    cdef fc_status status
    with nogil:
        status = fc_maximize(run.c, &kind, &before, &given, &drawn_to, &after)
    run.check(status)
    return arrays


def climb(Run run, family, rows, start, prior, double tol, int64_t max_steps, double rival,
          int32_t[::1] labels):
    """`rows` are cells, or a function that gives the sums of a model's arrays under a blur."""
    cdef fc_climb state
    memset(&state, 0, sizeof(state))
    models, arrays = (copy_of(start), empty_like(start), empty_like(start)), copy_of(prior[1:4])
    state.family = view_family(family, len(start[0]))
    state.tol, state.max_steps, state.rival = tol, max_steps, rival
    state.prior = view_prior((prior[0], *arrays, prior[4]))
    for at in range(3):
        state.models[at] = view_components(models[at])
    cdef fc_mixture_rows view
    cdef fc_status status
    if not callable(rows):
        view_rows(rows, &view)
        sums = empty_like((start[0], start[1], *start[1:]))
        state.sums = view_sums(sums)
        state.sums.labels = NULL if labels is None else &labels[0]
        with nogil:
            status = fc_climb_rows(run.c, &state, &view)
        run.check(status)
    while not state.is_done:
        *sums, log_likelihood = rows(copy_of(models[state.current]), arrays[1].copy())
        sums = copy_of(sums)  # those from another process may be misaligned
        state.sums = view_sums(sums)
        state.sums.log_likelihood = log_likelihood
        with nogil:
            status = fc_climb_step(run.c, &state)
        run.check(status)
    prior = state.prior.rows, *arrays, state.prior.pseudo_size
    return models[state.current], prior, state.score, state.n_steps, state.gain < tol
