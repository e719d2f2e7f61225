"""Bindings to csrc/mixture."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset, strcmp

from fastclust._native.run cimport Kept, Run, fc_points, fc_run, fc_status, view_points

import numpy as np


cdef extern from "mixture/arrays.h" nogil:
    ctypedef enum fc_function:
        FC_EXP
        FC_LOG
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
        bint is_complete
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

cdef extern from "mixture/climb.h" nogil:
    ctypedef struct fc_climb_limits:
        double tol
        double rival
        int64_t max_steps
    ctypedef struct fc_climb:
        fc_family family
        fc_climb_limits limits
        fc_components models[3]
        fc_prior prior
        fc_expectation sums
        int current
        int64_t n_steps
        double score
        double gain
        bint is_done
    fc_status fc_climb_step(fc_run *run, fc_climb *climb)

cdef extern from "mixture/fits.h" nogil:
    ctypedef struct fc_fit:
        fc_family family
        fc_components model
        fc_prior prior
        const int32_t *start
        int32_t *labels
        double score
        int64_t n_steps
        bint has_settled
    fc_status fc_start_fit(fc_run *run, const fc_mixture_rows *rows, bint keeps_prior, fc_fit *fit)
    fc_status fc_climb_fits(fc_run *run, const fc_mixture_rows *rows, const fc_climb_limits *limits,
                            fc_fit *fits, int64_t count)
    fc_status fc_fit_halves(fc_run *run, const fc_mixture_rows *rows, const double *first_weights,
                            fc_fit *halves, double *log_densities)

cdef extern from "mixture/partitions.h" nogil:
    ctypedef struct fc_partitions:
        fc_points points
        const double *weights
        int32_t k
        int n_trials
        int64_t n_steps
        int64_t count
        const uint64_t *random_seeds
        int32_t *labels
    fc_status fc_draw_partitions(fc_run *run, const fc_partitions *wanted)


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
        rows.is_complete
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


def climb_by_passes(Run run, family, sum_up, start, prior, double tol, int64_t max_steps):
    """`sum_up` gives the sums of a model's arrays under a blur."""
    cdef fc_climb state
    memset(&state, 0, sizeof(state))
    models, arrays = (copy_of(start), empty_like(start), empty_like(start)), copy_of(prior[1:4])
    state.family = view_family(family, len(start[0]))
    state.limits = fc_climb_limits(tol, -np.inf, max_steps)
    state.prior = view_prior((prior[0], *arrays, prior[4]))
    for at in range(3):
        state.models[at] = view_components(models[at])
    cdef fc_status status
    while not state.is_done:
        *sums, log_likelihood = sum_up(copy_of(models[state.current]), arrays[1].copy())
        sums = copy_of(sums)  # those from another process may be misaligned
        state.sums = view_sums(sums)
        state.sums.log_likelihood = log_likelihood
        with nogil:
            status = fc_climb_step(run.c, &state)
        run.check(status)
    prior = state.prior.rows, *arrays, state.prior.pseudo_size
    return models[state.current], prior, state.score, state.n_steps, state.gain < tol


cdef class Fitting:
    """The arrays of an `fc_fit`. It has labels to start from, or a model's arrays, or both."""

    cdef fc_fit c
    cdef const int32_t[::1] start
    cdef object family
    cdef list drawn_to
    cdef readonly list model
    cdef readonly object labels

    def __cinit__(self, family, int64_t k, start, model, prior):
        cdef fc_family kind = view_family(family, k)
        cdef int64_t d = kind.n_numbers
        spread = [d] if family.is_diagonal else [d, d]
        if model is None:
            shapes = k, (k, d), (k, *spread), (kind.n_items, k)
            self.model = [np.empty(shape) for shape in shapes]
        else:
            self.model = copy_of(model)
        if prior is None:
            prior = 0, np.zeros(spread), np.zeros(d), np.zeros(kind.n_items), 0
        self.family, self.start, self.drawn_to = family, start, copy_of(prior[1:4])
        self.c.family, self.c.model = kind, view_components(self.model)
        self.c.prior = view_prior((prior[0], *self.drawn_to, prior[4]))
        if start is not None:
            self.c.start = &self.start[0]

    cdef int make_labels(self, int64_t n_rows) except -1:
        self.labels = np.empty(n_rows, np.int32)
        cdef int32_t[::1] labels = self.labels
        self.c.labels = &labels[0]
        return 0

    @property
    def prior(self):
        return self.c.prior.rows, *self.drawn_to, self.c.prior.pseudo_size

    @property
    def outcome(self):
        return self.c.score, self.c.n_steps, self.c.has_settled


def start_fit(Run run, rows, Fitting fit, bint keeps_prior):
    cdef fc_mixture_rows view
    view_rows(rows, &view)
    cdef fc_status status
    with nogil:
        status = fc_start_fit(run.c, &view, keeps_prior, &fit.c)
    run.check(status)


def climb_fits(Run run, rows, list fits, double tol, int64_t max_steps, double rival):
    cdef fc_mixture_rows view
    view_rows(rows, &view)
    cdef fc_climb_limits limits = fc_climb_limits(tol, rival, max_steps)
    cdef int64_t at, count = len(fits)
    space = np.empty(count * sizeof(fc_fit) // 8 + 1)
    cdef fc_fit *views = <fc_fit *>doubles(space)
    cdef Fitting fit
    for at, fit in enumerate(fits):
        fit.make_labels(view.n_rows)
        views[at] = fit.c
    cdef fc_status status
    with nogil:
        status = fc_climb_fits(run.c, &view, &limits, views, count)
    run.check(status)
    for at, fit in enumerate(fits):
        fit.c = views[at]


def halve(Run run, rows, const int32_t[::1] groups, first_weights, Fitting halves):
    cdef fc_mixture_rows view
    view_rows(rows, &view)
    view.groups, view.span = &groups[0], 2
    halves.make_labels(view.n_rows)
    log_densities = np.empty(view.n_rows)
    cdef double *weights = doubles(first_weights)
    cdef double *out = doubles(log_densities)
    cdef fc_status status
    with nogil:
        status = fc_fit_halves(run.c, &view, weights, &halves.c, out)
    run.check(status)
    return log_densities


def draw_partitions(Run run, points, weights, int32_t k, int n_trials, int64_t n_steps,
                    const uint64_t[::1] random_seeds):
    labels = np.empty((len(random_seeds), len(points)), np.int32)
    cdef int32_t[:, ::1] out = labels
    cdef fc_points view
    view_points(points, &view)
    cdef fc_partitions wanted = fc_partitions(
        view, doubles(weights), k, n_trials, n_steps, len(labels), &random_seeds[0], &out[0, 0]
    )
    cdef fc_status status
    with nogil:
        status = fc_draw_partitions(run.c, &wanted)
    run.check(status)
    return labels
