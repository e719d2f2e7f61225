"""Bindings of csrc/centers for methods whose clusters have a centre."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from fastclust._native.run cimport Kept, Run, fc_points, fc_run, fc_status, view_points
from fastclust._native.space cimport fc_space, fc_sparse, view_space, view_sparse

import numpy as np


cdef extern from "centers/model.h":
    ctypedef struct fc_members:
        fc_points points
        const int32_t *subset
        const double *weights
        int64_t count
        fc_sparse sparse

    ctypedef struct fc_centers:
        double *anchors
        double *offsets
        int32_t count
        bint manhattan

cdef extern from "centers/nearest.h" nogil:
    ctypedef struct fc_center_search:
        pass

    fc_status fc_center_search_build(fc_run *run, fc_center_search *search,
                                     const fc_members *members, const fc_centers *centers)
    fc_status fc_search_built(fc_run *run, const fc_center_search *built,
                              const fc_members *members, bint reports, int32_t *labels)
    fc_status fc_nearest_centers(fc_run *run, const fc_members *members,
                                 const fc_centers *centers, bint reports, int32_t *labels)

cdef extern from "centers/means.h" nogil:
    fc_status fc_cluster_means(fc_run *run, const fc_members *members, const int32_t *labels,
                               fc_centers *means, double *weights)

cdef extern from "centers/medians.h" nogil:
    fc_status fc_cluster_medians(fc_run *run, const fc_members *members, const int32_t *labels,
                                 fc_centers *medians, double *weights)

cdef extern from "centers/errors.h" nogil:
    fc_status fc_row_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                            const fc_centers *centers, double *errors)
    fc_status fc_cluster_errors(fc_run *run, const fc_members *members, const int32_t *labels,
                                const fc_centers *centers, double *errors)

cdef extern from "centers/sparse.h" nogil:
    fc_status fc_sparse_error_matrix(fc_run *run, const fc_members *members,
                                     const fc_centers *centers, double *out)

cdef extern from "centers/distances.h" nogil:
    fc_status fc_center_distances(fc_run *run, const fc_members *members,
                                  const fc_centers *centers, bint rounded, double *out)

cdef extern from "centers/seeding.h" nogil:
    enum: FC_MOST_TRIALS
    fc_status fc_choose_seeds(fc_run *run, const fc_members *members, int32_t k, bint manhattan,
                              uint64_t random_seed, int n_trials, bint reports, int32_t *choices,
                              int32_t *n_seeds)

cdef extern from "centers/lloyd.h" nogil:
    ctypedef struct fc_lloyd_options:
        int64_t max_iter
        double least_shift
        double cluster_tol
        bint reports
        bint spherical
        double promising
        double finer_shift

    fc_status fc_lloyd(fc_run *run, const fc_members *members, const fc_lloyd_options *options,
                       fc_centers *centers, int32_t *labels, int64_t *sizes, double *errors,
                       int64_t *n_iter)

cdef extern from "centers/restarts.h" nogil:
    ctypedef struct fc_starts:
        int32_t k
        bint manhattan
        int n_trials
        int64_t count
        const uint64_t *random_seeds

    fc_status fc_try_starts(fc_run *run, const fc_members *members, const fc_starts *starts,
                            const fc_lloyd_options *options, double *errors)
    fc_status fc_cluster_each(fc_run *run, const fc_points *points, int64_t n_sets,
                              const fc_starts *starts, const int32_t *ks, int64_t n_ways,
                              const fc_lloyd_options *options, int32_t *labels)

cdef extern from "centers/breathing.h" nogil:
    fc_status fc_breathe(fc_run *run, const fc_members *members, uint64_t random_seed,
                         int patience, bint reports, fc_centers *centers)

cdef extern from "centers/parts.h" nogil:
    fc_status fc_cut_into_cells(fc_run *run, const fc_members *members, const int32_t *labels,
                                int32_t k, const int64_t *starts, uint64_t random_seed,
                                fc_centers *means, double *weights)

cdef extern from "centers/diffuse.h" nogil:
    const double FC_DIFFUSE
    fc_status fc_search_diffuse(fc_run *run, const fc_members *members, uint64_t random_seed,
                                bint reports, fc_centers *centers, double *share)

cdef extern from "centers/halving.h" nogil:
    fc_status fc_halve_twice(fc_run *run, const fc_members *members, const fc_centers *mean,
                             uint64_t random_seed, int64_t most_rows, int n_passes,
                             fc_centers *pair, double *gain)

cdef extern from "centers/divisive.h" nogil:
    ctypedef struct fc_divisive_options:
        int32_t k
        int64_t n_starts
        int64_t max_iter
        double tol
        bint is_thin
        uint64_t random_seed

    ctypedef struct fc_division:
        int32_t n_clusters
        int64_t *sizes
        double *means
        double *errors
        double *splits
        fc_centers pairs

    fc_status fc_divide(fc_run *run, const fc_members *members,
                        const fc_divisive_options *options, int32_t *labels, fc_division *division)

cdef extern from "centers/table_search.h" nogil:
    ctypedef struct fc_table_rows:
        const float *table
        const double *weights
        int64_t count

    int64_t fc_table_side(int64_t n_rows)
    fc_status fc_fill_pair_table(fc_run *run, const fc_members *members, const fc_centers *origin,
                                 double scale, float *table, float *squares)
    fc_status fc_search_table(fc_run *run, const fc_table_rows *rows, int32_t k,
                              uint64_t random_seed, int patience, bint reports, int32_t *labels,
                              double *cost)

cdef extern from "centers/medoids.h" nogil:
    fc_status fc_swap_medoids(fc_run *run, const fc_space *space, const double *weights,
                              int32_t *medoids, int32_t k, int64_t n_starts, bint with_floors,
                              bint reports, double *costs)
    fc_status fc_nearest_medoids(fc_run *run, const fc_space *space, const fc_space *others,
                                 const int32_t *medoids, int32_t k, bint reports, int32_t *labels,
                                 double *distances)


cdef int view_members(object rows, fc_members *members) except -1:
    cdef const int32_t[::1] subset = rows.subset
    cdef const double[::1] weights = rows.weights
    memset(members, 0, sizeof(fc_members))
    if isinstance(rows.values, np.ndarray):
        view_points(rows.values, &members.points)
    else:
        view_sparse(rows.values, &members.sparse)
        members.points.n_rows, members.points.n_columns = rows.values.shape
    members.count = len(rows)
    if subset is not None:
        members.subset = &subset[0]
    if weights is not None:
        members.weights = &weights[0]
    return 0


cdef int view_centers(object source, fc_centers *centers) except -1:
    cdef const double[:, ::1] anchors = source.anchors
    cdef const double[:, ::1] offsets = source.offsets
    centers.anchors = <double *>&anchors[0, 0]
    centers.offsets = <double *>&offsets[0, 0]
    centers.count = anchors.shape[0]
    centers.manhattan = source.manhattan
    return 0


def nearest(Run run, rows, centers, bint reports):
    cdef fc_members members
    cdef fc_centers c_centers
    cdef fc_status status
    view_members(rows, &members)
    view_centers(centers, &c_centers)
    labels = np.empty(members.count, np.int32)
    cdef int32_t[::1] out = labels
    with nogil:
        status = fc_nearest_centers(run.c, &members, &c_centers, reports, &out[0])
    run.check(status)
    return labels


cdef class KeptCenters(Kept):
    """`nearest`, for any rows that are stored like these."""

    cdef fc_centers centers
    cdef fc_center_search search

    def __cinit__(self, Run run, rows, centers):
        cdef fc_members members
        cdef fc_status status
        view_members(rows, &members)
        view_centers(centers, &self.centers)
        with nogil:
            status = fc_center_search_build(run.c, &self.search, &members, &self.centers)
        self.take(run, status, (centers.anchors, centers.offsets))

    def nearest(self, Run run, rows, bint reports):
        cdef fc_members members
        cdef fc_status status
        view_members(rows, &members)
        labels = np.empty(members.count, np.int32)
        cdef int32_t[::1] out = labels
        with nogil:
            status = fc_search_built(run.c, &self.search, &members, reports, &out[0])
        run.check(status)
        return labels


def fill_means(Run run, rows, const int32_t[::1] labels, means):
    """Overwrites `means`, with medians if they are Manhattan. Returns each cluster's weight."""
    cdef fc_members members
    cdef fc_centers c_means
    cdef fc_status status
    view_members(rows, &members)
    view_centers(means, &c_means)
    weights = np.empty(c_means.count)
    cdef double[::1] out = weights
    with nogil:
        if c_means.manhattan:
            status = fc_cluster_medians(run.c, &members, &labels[0], &c_means, &out[0])
        else:
            status = fc_cluster_means(run.c, &members, &labels[0], &c_means, &out[0])
    run.check(status)
    return weights


def errors(Run run, rows, const int32_t[::1] labels, centers, bint by_row):
    cdef fc_members members
    cdef fc_centers c_centers
    cdef fc_status status
    view_members(rows, &members)
    view_centers(centers, &c_centers)
    result = np.empty(members.count if by_row else c_centers.count)
    cdef double[::1] out = result
    with nogil:
        if by_row:
            status = fc_row_errors(run.c, &members, &labels[0], &c_centers, &out[0])
        else:
            status = fc_cluster_errors(run.c, &members, &labels[0], &c_centers, &out[0])
    run.check(status)
    return result


def distance_matrix(Run run, rows, centers, bint rounded):
    """Euclidean, for sparse or wide rows. If `rounded`, the latter have only float32's digits."""
    cdef fc_members members
    cdef fc_centers c_centers
    cdef fc_status status
    view_members(rows, &members)
    view_centers(centers, &c_centers)
    run.require(8 * members.count * c_centers.count)
    matrix = np.empty((members.count, c_centers.count))
    cdef double[:, ::1] out = matrix
    with nogil:
        if members.sparse.indptr:
            status = fc_sparse_error_matrix(run.c, &members, &c_centers, &out[0, 0])
        else:
            status = fc_center_distances(run.c, &members, &c_centers, rounded, &out[0, 0])
    run.check(status)
    return np.sqrt(matrix, out=matrix) if members.sparse.indptr else matrix


def choose_seeds(
    Run run, rows, int32_t k, int n_trials, uint64_t random_seed, bint manhattan, bint reports
):
    """For each seed, the candidates that were tried, the chosen one first."""
    cdef fc_members members
    cdef fc_status status
    cdef int32_t n_seeds = 0
    view_members(rows, &members)
    choices = np.empty((k, min(n_trials, FC_MOST_TRIALS)), np.int32)
    cdef int32_t[:, ::1] out = choices
    with nogil:
        status = fc_choose_seeds(
            run.c, &members, k, manhattan, random_seed, out.shape[1], reports, &out[0, 0], &n_seeds
        )
    run.check(status)
    return choices[:n_seeds]


def lloyd(
    Run run, rows, centers, int64_t max_iter, double least_shift, double cluster_tol, bint reports
):
    """Overwrites `centers`. Returns the labels, each cluster's size and error, and the steps."""
    cdef fc_members members
    cdef fc_centers c_centers
    cdef fc_lloyd_options options = fc_lloyd_options(
        max_iter, least_shift, cluster_tol, reports, rows.spherical, 0, 0
    )
    cdef fc_status status
    cdef int64_t n_iter = 0
    view_members(rows, &members)
    view_centers(centers, &c_centers)
    labels, sizes = np.empty(members.count, np.int32), np.empty(c_centers.count, np.int64)
    cdef int32_t[::1] labels_out = labels
    cdef int64_t[::1] sizes_out = sizes
    costs = np.empty(c_centers.count)
    cdef double[::1] costs_out = costs
    with nogil:
        status = fc_lloyd(
            run.c, &members, &options, &c_centers, &labels_out[0], &sizes_out[0], &costs_out[0],
            &n_iter,
        )
    run.check(status)
    return labels, sizes, costs, n_iter


def try_starts(
    Run run, rows, int32_t k, int n_trials, const uint64_t[::1] random_seeds, bint manhattan,
    int64_t max_iter, double least_shift, double cluster_tol, bint reports
):
    """For each seed, the clusters' errors after `choose_seeds` and `lloyd`."""
    cdef fc_members members
    cdef fc_starts starts = fc_starts(
        k, manhattan, min(n_trials, FC_MOST_TRIALS), random_seeds.shape[0], &random_seeds[0]
    )
    cdef fc_lloyd_options options = fc_lloyd_options(
        max_iter, least_shift, cluster_tol, reports, rows.spherical, 0, 0
    )
    cdef fc_status status
    view_members(rows, &members)
    errors = np.zeros((starts.count, k))
    cdef double[:, ::1] out = errors
    with nogil:
        status = fc_try_starts(run.c, &members, &starts, &options, &out[0, 0])
    run.check(status)
    return errors


def cluster_each(
    Run run, sets, const int32_t[::1] ks, int n_trials, const uint64_t[::1] random_seeds,
    int64_t max_iter, double cluster_tol
):
    """The labels of the best start of k-means, by set of points, k and row."""
    cdef fc_points points
    cdef fc_starts starts = fc_starts(
        max(ks), False, min(n_trials, FC_MOST_TRIALS), random_seeds.shape[0], &random_seeds[0]
    )
    cdef fc_lloyd_options options = fc_lloyd_options(
        max_iter, np.inf, cluster_tol, False, False, 0, 0
    )
    cdef fc_status status
    rows = sets.reshape(-1, sets.shape[2])
    view_points(rows, &points)
    labels = np.empty((len(sets), ks.shape[0], sets.shape[1]), np.int32)
    cdef int32_t[:, :, ::1] out = labels
    with nogil:
        status = fc_cluster_each(
            run.c, &points, out.shape[0], &starts, &ks[0], ks.shape[0], &options, &out[0, 0, 0]
        )
    run.check(status)
    return labels


def fill_cells(
    Run run, rows, const int32_t[::1] labels, const int64_t[::1] starts, uint64_t random_seed, means
):
    """Overwrites `means`, and returns the weight of each cell."""
    cdef fc_members members
    cdef fc_centers c_means
    cdef fc_status status
    view_members(rows, &members)
    view_centers(means, &c_means)
    weights = np.zeros(c_means.count)
    cdef double[::1] out = weights
    with nogil:
        status = fc_cut_into_cells(
            run.c, &members, &labels[0], starts.shape[0] - 1, &starts[0], random_seed, &c_means,
            &out[0],
        )
    run.check(status)
    return weights


def halve(Run run, rows, mean, uint64_t random_seed, int64_t most_rows, int n_passes, pair):
    """Overwrites `pair`, and returns about what it gains."""
    cdef fc_members members
    cdef fc_centers c_mean, c_pair
    cdef fc_status status
    cdef double gain = 0
    view_members(rows, &members)
    view_centers(mean, &c_mean)
    view_centers(pair, &c_pair)
    with nogil:
        status = fc_halve_twice(
            run.c, &members, &c_mean, random_seed, most_rows, n_passes, &c_pair, &gain
        )
    run.check(status)
    return gain


def divide(
    Run run, rows, int32_t k, int64_t n_starts, int64_t max_iter, double tol, uint64_t random_seed
):
    """Labels, the clusters' sizes, means and errors, the splits, their anchors and offsets."""
    cdef fc_members members
    cdef fc_divisive_options options = fc_divisive_options(
        k, n_starts, max_iter, tol, rows.is_thin, random_seed
    )
    cdef fc_division found
    cdef fc_status status
    view_members(rows, &members)
    labels = np.empty(members.count, np.int32)
    cdef int32_t[::1] out = labels
    with nogil:
        status = fc_divide(run.c, &members, &options, &out[0], &found)
    run.check(status)
    cdef int64_t count = found.n_clusters, d = members.points.n_columns
    return (
        labels,
        run.adopt(found.sizes, count, np.int64),
        run.adopt(found.means, count * d, np.float64).reshape(count, d),
        run.adopt(found.errors, count, np.float64),
        run.adopt(found.splits, 4 * (count - 1), np.float64).reshape(count - 1, 4),
        run.adopt(found.pairs.anchors, found.pairs.count * d, np.float64).reshape(-1, d),
        run.adopt(found.pairs.offsets, found.pairs.count * d, np.float64).reshape(-1, d),
    )


def breathe(Run run, rows, centers, uint64_t random_seed, int patience, bint reports):
    """Overwrites `centers`."""
    cdef fc_members members
    cdef fc_centers c_centers
    cdef fc_status status
    view_members(rows, &members)
    view_centers(centers, &c_centers)
    with nogil:
        status = fc_breathe(run.c, &members, random_seed, patience, reports, &c_centers)
    run.check(status)


def search_diffuse(Run run, rows, centers, uint64_t random_seed, bint reports):
    """Overwrites `centers`. Returns the share that they account for, if the rows are diffuse."""
    cdef fc_members members
    cdef fc_centers c_centers
    cdef fc_status status
    cdef double share = 0
    view_members(rows, &members)
    view_centers(centers, &c_centers)
    with nogil:
        status = fc_search_diffuse(run.c, &members, random_seed, reports, &c_centers, &share)
    run.check(status)
    return share if share < FC_DIFFUSE else None


def pair_table(Run run, rows, origin, double scale):
    """Rough squares of the distances of all pairs, and from `origin`, after scaling."""
    cdef fc_members members
    cdef fc_centers c_origin
    cdef fc_status status
    view_members(rows, &members)
    view_centers(origin, &c_origin)
    side = fc_table_side(members.count)
    table, squares = np.zeros((side, side), np.float32), np.empty(members.count, np.float32)
    cdef float[:, ::1] table_out = table
    cdef float[::1] squares_out = squares
    with nogil:
        status = fc_fill_pair_table(
            run.c, &members, &c_origin, scale, &table_out[0, 0], &squares_out[0]
        )
    run.check(status)
    return table, squares


def search_table(
    Run run, const float[:, ::1] table, int64_t n_rows, const double[::1] weights, int32_t k,
    uint64_t random_seed, int patience, bint reports
):
    """The labels of k-means on the rows of a `pair_table`, and their cost."""
    cdef fc_table_rows rows = fc_table_rows(&table[0, 0], NULL, n_rows)
    cdef fc_status status
    cdef double cost = 0
    if weights is not None:
        rows.weights = &weights[0]
    labels = np.empty(n_rows, np.int32)
    cdef int32_t[::1] out = labels
    with nogil:
        status = fc_search_table(run.c, &rows, k, random_seed, patience, reports, &out[0], &cost)
    run.check(status)
    return labels, cost


def swap_medoids(
    Run run, space, const double[::1] weights, int32_t[:, ::1] starts, bint with_floors,
    bint reports
):
    """Overwrites each start's medoids, and returns their costs."""
    cdef fc_space c_space
    cdef const double *c_weights = NULL
    cdef fc_status status
    view_space(space, &c_space)
    if weights is not None:
        c_weights = &weights[0]
    costs = np.empty(starts.shape[0])
    cdef double[::1] out = costs
    with nogil:
        status = fc_swap_medoids(
            run.c, &c_space, c_weights, &starts[0, 0], starts.shape[1], starts.shape[0],
            with_floors, reports, &out[0]
        )
    run.check(status)
    return costs


def nearest_medoids(Run run, space, others, const int32_t[::1] medoids, bint reports):
    """For each row of `space`: its nearest of these rows of `others`, and the distance."""
    cdef fc_space first, second
    cdef const fc_space *c_others = &first if others is space else &second
    cdef fc_status status
    view_space(space, &first)
    view_space(others, &second)
    labels, distances = np.empty(first.n_rows, np.int32), np.empty(first.n_rows)
    cdef int32_t[::1] labels_out = labels
    cdef double[::1] distances_out = distances
    with nogil:
        status = fc_nearest_medoids(
            run.c, &first, c_others, &medoids[0], medoids.shape[0], reports,
            &labels_out[0], &distances_out[0],
        )
    run.check(status)
    return labels, distances
