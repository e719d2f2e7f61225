"""Bindings to csrc/rock, csrc/items and the set join. A graph is a pair: indptr and indices."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclust._native.run cimport FC_OK, Kept, Run, fc_graph, fc_run, fc_sets, fc_status, view_sets

import numpy as np


cdef extern from "neighbors/set_join.h" nogil:
    ctypedef struct fc_set_limit:
        double value
        bint is_distance
    ctypedef enum fc_join_method:
        FC_JOIN_AUTO
        FC_JOIN_BIT_PLANES
        FC_JOIN_INVERTED
    ctypedef struct fc_set_index
    fc_status fc_set_index_build(fc_run *run, const fc_sets *sets, fc_set_limit limit,
                                 fc_join_method method, fc_set_index **index)
    void fc_set_index_free(fc_run *run, fc_set_index *index)
    fc_status fc_set_graph(fc_run *run, const fc_set_index *index, const fc_sets *queries,
                           bint same_rows, fc_graph *graph)

cdef extern from "rock/rock.h" nogil:
    ctypedef enum fc_link_method:
        FC_LINKS_AUTO
        FC_LINKS_TABLE
        FC_LINKS_LISTS
    ctypedef struct fc_rock_options:
        double f
        const uint8_t *merging
        int64_t weed_after
        int32_t weed_below
        fc_link_method method
    fc_status fc_rock_links(fc_run *run, const fc_graph *graph, fc_link_method method,
                            fc_graph *links, int32_t **counts)
    fc_status fc_rock_components(fc_run *run, const fc_graph *graph, int32_t *component_of)
    fc_status fc_rock_links_inside(fc_run *run, const fc_graph *graph, const int32_t *labels,
                                   int32_t k, double *inside)

cdef extern from "rock/several.h" nogil:
    ctypedef struct fc_rock_merging:
        fc_graph graph
        fc_rock_options options
        double *merges
        int64_t n_merges
    fc_status fc_rock_graphs(fc_run *run, const fc_sets *sets, const double *thetas, int64_t count,
                             fc_graph *graphs)
    fc_status fc_rock_merge_each(fc_run *run, fc_rock_merging *mergings, int64_t count)

cdef extern from "rock/vote.h" nogil:
    ctypedef struct fc_voters:
        const int32_t *cluster_of
        const double *expected
    fc_status fc_rock_vote_graph(fc_run *run, const fc_voters *voters, const fc_graph *near,
                                 int32_t *labels)
    fc_status fc_rock_vote_sets(fc_run *run, const fc_voters *voters, const fc_set_index *index,
                                const fc_sets *sets, const int32_t *rows, int64_t n_rows,
                                int32_t *labels)

cdef extern from "items/counts.h" nogil:
    ctypedef struct fc_tally:
        int64_t n_entries
        int32_t *items
        int32_t *groups
        double *counts
        int32_t n_groups
        double *sizes
    fc_status fc_count_items(fc_run *run, const fc_sets *sets, const int32_t *labels, int32_t k,
                             const double *weights, fc_tally *tally)

cdef extern from "items/likelihood.h" nogil:
    ctypedef struct fc_item_model:
        fc_graph gains
        const int32_t *column_of
        const double *costs
        const double *priors
        const double *weights
        int32_t n_clusters
        bint has_background
        const double *jitter
        const int32_t *own
        const double *handicaps
    int64_t fc_jitter_starts(int64_t n_rows)
    fc_status fc_likeliest(fc_run *run, const fc_item_model *model, const fc_sets *sets,
                           int32_t *labels)

cdef extern from "rock/chances.h" nogil:
    ctypedef enum fc_item_kind:
        FC_OF_TABLE
        FC_OF_BASKETS
        FC_OF_ANSWERS
    ctypedef struct fc_recipe:
        fc_item_kind kind
        int64_t n_items
        int64_t n_columns
        const int32_t *column_of
        const double *weights
        const double *strengths
        double pull
        bint has_background
        double *frequencies
        double *even
        double *pseudo_counts
        double *common
        double *overall
        double overall_offset
        double *relative
        bint has_weightless
        bint is_uneven
    ctypedef struct fc_draw
    fc_status fc_complete_recipe(fc_run *run, fc_recipe *recipe, const fc_tally *tally)
    fc_status fc_fit_of_groups(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                               double *fits, double *as_background)
    fc_status fc_estimate_model(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                                bint with_handicaps, fc_item_model *model)
    fc_status fc_reassign(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                          const fc_sets *sets, const fc_draw *draw, int32_t *labels)

cdef extern from "rock/refine.h" nogil:
    ctypedef struct fc_labelling:
        const fc_recipe *recipe
        const fc_sets *sets
        const double *weights
        int32_t k
        int32_t *labels
    ctypedef struct fc_refining:
        int64_t passes_left
        int64_t few_moved
        int32_t least_filled
        bint reports
    ctypedef struct fc_drawing:
        double *uniforms
        int64_t n_uniforms
        const double *temperatures
        int64_t n_passes
        bint within_pairs
    fc_status fc_refine(fc_run *run, const fc_labelling *of, fc_refining *how, fc_tally *tally,
                        int64_t *n_moved)
    fc_status fc_draw_labels(fc_run *run, const fc_labelling *of, const fc_drawing *how)


cdef dict ITEM_KINDS = {"table": FC_OF_TABLE, "baskets": FC_OF_BASKETS, "yes or no": FC_OF_ANSWERS}
JOIN_METHODS = {"auto": FC_JOIN_AUTO, "planes": FC_JOIN_BIT_PLANES, "inverted": FC_JOIN_INVERTED}
LINK_METHODS = {"auto": FC_LINKS_AUTO, "table": FC_LINKS_TABLE, "lists": FC_LINKS_LISTS}


cdef fc_graph view_graph(graph) except *:
    cdef const int64_t[::1] indptr = graph[0]
    cdef const int32_t[::1] indices = graph[1]
    return fc_graph(indptr.shape[0] - 1, <int64_t *>&indptr[0], <int32_t *>&indices[0], NULL)


cdef tuple adopt_graph(Run run, fc_graph graph):
    indices = run.adopt(graph.indices, graph.indptr[graph.n_rows], np.int32)
    return run.adopt(graph.indptr, graph.n_rows + 1, np.int64), indices


cdef fc_set_index *index_sets(Run run, rows, double theta, fc_join_method method) except NULL:
    cdef fc_sets sets
    cdef fc_set_index *index = NULL
    cdef fc_status status
    view_sets(rows, &sets)
    with nogil:
        status = fc_set_index_build(run.c, &sets, fc_set_limit(theta, False), method, &index)
    run.check(status)
    return index


def set_graph(Run run, rows, double theta, queries=None, method="auto"):
    cdef int how = JOIN_METHODS[method]
    cdef fc_set_index *index = index_sets(run, rows, theta, <fc_join_method>how)
    cdef bint same_rows = queries is None
    cdef fc_sets asking
    cdef fc_graph graph
    cdef fc_status status
    view_sets(rows if same_rows else queries, &asking)
    with nogil:
        status = fc_set_graph(run.c, index, &asking, same_rows, &graph)
        fc_set_index_free(run.c, index)
    run.check(status)
    return adopt_graph(run, graph)


def set_graphs(Run run, rows, const double[::1] thetas):
    cdef uint8_t[::1] room = np.empty(thetas.shape[0] * sizeof(fc_graph), np.uint8)
    cdef fc_graph *graphs = <fc_graph *>&room[0]
    cdef fc_sets sets
    cdef fc_status status
    view_sets(rows, &sets)
    with nogil:
        status = fc_rock_graphs(run.c, &sets, &thetas[0], thetas.shape[0], graphs)
    run.check(status)
    return [adopt_graph(run, graphs[i]) for i in range(thetas.shape[0])]


def merge_each(Run run, list tasks, int32_t weed_below=0, method="auto"):
    """The merges for each graph, f, mask of merging rows, and number of merges before weeding."""
    cdef int64_t count = len(tasks)
    cdef uint8_t[::1] room = np.empty(count * sizeof(fc_rock_merging), np.uint8)
    cdef fc_rock_merging *mergings = <fc_rock_merging *>&room[0]
    cdef fc_link_method how = <fc_link_method><int>LINK_METHODS[method]
    cdef const uint8_t[::1] merging
    cdef double[:, ::1] out
    cdef fc_status status
    found = []
    for i, (graph, f, merging, weed_after) in enumerate(tasks):
        found.append(np.empty((len(merging), 4)))
        out = found[i]
        mergings[i] = fc_rock_merging(
            view_graph(graph), fc_rock_options(f, &merging[0], weed_after, weed_below, how),
            &out[0, 0], 0
        )
    with nogil:
        status = fc_rock_merge_each(run.c, mergings, count)
    run.check(status)
    return [found[i][:mergings[i].n_merges].copy() for i in range(count)]


def count_links(Run run, graph, method="auto"):
    cdef fc_graph near = view_graph(graph), links
    cdef fc_link_method how = <fc_link_method><int>LINK_METHODS[method]
    cdef int32_t *counts = NULL
    cdef fc_status status
    with nogil:
        status = fc_rock_links(run.c, &near, how, &links, &counts)
    run.check(status)
    indptr, indices = adopt_graph(run, links)
    return indptr, indices, run.adopt(counts, len(indices), np.int32)


def components(Run run, graph):
    cdef fc_graph near = view_graph(graph)
    labels = np.empty(near.n_rows, np.int32)
    cdef int32_t[::1] out = labels
    cdef fc_status status
    with nogil:
        status = fc_rock_components(run.c, &near, &out[0])
    run.check(status)
    return labels


def links_inside(Run run, graph, const int32_t[::1] labels, int32_t k):
    cdef fc_graph near = view_graph(graph)
    inside = np.empty(k)
    cdef double[::1] out = inside
    cdef fc_status status
    with nogil:
        status = fc_rock_links_inside(run.c, &near, &labels[0], k, &out[0])
    run.check(status)
    return inside


def vote_graph(Run run, graph, const int32_t[::1] cluster_of, const double[::1] expected):
    cdef fc_graph near = view_graph(graph)
    cdef fc_voters voters = fc_voters(&cluster_of[0], &expected[0])
    labels = np.empty(near.n_rows, np.int32)
    cdef int32_t[::1] out = labels
    cdef fc_status status
    with nogil:
        status = fc_rock_vote_graph(run.c, &voters, &near, &out[0])
    run.check(status)
    return labels


cdef class KeptVoters(Kept):
    """An index of the voting sets."""

    cdef fc_set_index *index

    def __cinit__(self, Run run, voting_rows, double theta):
        self.index = index_sets(run, voting_rows, theta, FC_JOIN_AUTO)
        self.take(run, FC_OK, voting_rows)

    def vote(self, Run run, const int32_t[::1] cluster_of, const double[::1] expected, queries,
             const int32_t[::1] rows, int32_t[::1] labels):
        cdef fc_voters voters = fc_voters(&cluster_of[0], &expected[0])
        cdef fc_sets asking
        cdef fc_status status
        view_sets(queries, &asking)
        with nogil:
            status = fc_rock_vote_sets(
                run.c, &voters, self.index, &asking, &rows[0], rows.shape[0], &labels[0]
            )
        run.check(status)


cdef const double *first_or_null(const double[::1] values) noexcept:
    if values is None:
        return NULL
    return &values[0]


def count_items(Run run, rows, const int32_t[::1] labels, int32_t k,
                const double[::1] weights=None):
    cdef const double *by_row = first_or_null(weights)
    cdef fc_sets sets
    cdef fc_tally tally
    cdef fc_status status
    view_sets(rows, &sets)
    with nogil:
        status = fc_count_items(run.c, &sets, &labels[0], k, by_row, &tally)
    run.check(status)
    return adopt_tally(run, tally)


cdef tuple adopt_tally(Run run, fc_tally tally):
    return (
        run.adopt(tally.items, tally.n_entries, np.int32),
        run.adopt(tally.groups, tally.n_entries, np.int32),
        run.adopt(tally.counts, tally.n_entries, np.float64),
        run.adopt(tally.sizes, tally.n_groups, np.float64),
    )


cdef fc_tally view_tally(tally) except *:
    cdef const int32_t[::1] items = tally.items, groups = tally.groups
    cdef const double[::1] counts = tally.counts, sizes = tally.sizes
    return fc_tally(items.shape[0], <int32_t *>&items[0], <int32_t *>&groups[0],
                    <double *>&counts[0], sizes.shape[0], <double *>&sizes[0])


cdef class Chances:
    """A recipe, with what it takes from all rows together and so from any tally of them."""

    cdef fc_recipe c
    cdef object recipe
    cdef readonly object frequencies, even

    def __cinit__(self, Run run, recipe, tally):
        cdef const int32_t[::1] column_of = recipe.column_of
        cdef const double[::1] weights = recipe.weights, strengths = recipe.strengths
        by_item = np.empty((6, weights.shape[0]))
        cdef double[:, ::1] lines = by_item
        cdef fc_tally counted = view_tally(tally)
        cdef fc_status status
        self.recipe, self.frequencies, self.even = recipe, by_item[0], by_item[1]
        self.c = fc_recipe(
            <fc_item_kind><int>ITEM_KINDS[recipe.kind], weights.shape[0], strengths.shape[0],
            &column_of[0], &weights[0], &strengths[0], recipe.pull, recipe.has_background,
            &lines[0, 0], &lines[1, 0], &lines[2, 0], &lines[3, 0], &lines[4, 0], 0,
            &lines[5, 0], False, False
        )
        with nogil:
            status = fc_complete_recipe(run.c, &self.c, &counted)
        run.check(status)

    def fits(self, Run run, tally):
        cdef fc_tally counted = view_tally(tally)
        both = np.empty((2, counted.n_groups))
        cdef double[:, ::1] out = both
        cdef fc_status status
        with nogil:
            status = fc_fit_of_groups(run.c, &self.c, &counted, &out[0, 0], &out[1, 0])
        run.check(status)
        return both[0], both[1]

    def model(self, Run run, tally):
        cdef fc_tally counted = view_tally(tally)
        cdef fc_item_model model
        cdef fc_status status
        with nogil:
            status = fc_estimate_model(run.c, &self.c, &counted, False, &model)
        run.check(status)
        starts, clusters = adopt_graph(run, model.gains)
        costs = run.adopt(<void *>model.costs, self.c.n_columns * model.n_clusters, np.float64)
        return {
            "starts": starts,
            "clusters": clusters,
            "gains": run.adopt(model.gains.data, len(clusters), np.float64),
            "column_of": self.recipe.column_of,
            "costs": costs.reshape(self.c.n_columns, model.n_clusters),
            "priors": run.adopt(<void *>model.priors, model.n_clusters, np.float64),
            "weights": self.recipe.weights,
            "has_background": self.recipe.has_background,
        }

    def likeliest(self, Run run, tally, rows):
        cdef fc_tally counted = view_tally(tally)
        cdef fc_sets sets
        cdef fc_status status
        view_sets(rows, &sets)
        labels = np.empty(sets.n_rows, np.int32)
        cdef int32_t[::1] out = labels
        with nogil:
            status = fc_reassign(run.c, &self.c, &counted, &sets, NULL, &out[0])
        run.check(status)
        return labels

    def refine(self, Run run, rows, const double[::1] weights, int32_t[::1] labels, int32_t k,
               int64_t n_passes, int64_t few_moved, int32_t least_filled, bint reports):
        """Returns the last tally, the rows that it moved, and the passes left."""
        cdef fc_sets sets
        cdef fc_labelling of = fc_labelling(&self.c, &sets, first_or_null(weights), k, &labels[0])
        cdef fc_refining how = fc_refining(n_passes, few_moved, least_filled, reports)
        cdef fc_tally tally
        cdef int64_t n_moved = 0
        cdef fc_status status
        view_sets(rows, &sets)
        with nogil:
            status = fc_refine(run.c, &of, &how, &tally, &n_moved)
        run.check(status)
        return adopt_tally(run, tally), n_moved, how.passes_left

    def draw(self, Run run, rows, const double[::1] weights, int32_t[::1] labels, int32_t k,
             rng, const double[::1] temperatures, bint within_pairs):
        cdef double[:, ::1] uniforms = rng.random(
            (temperatures.shape[0], fc_jitter_starts(labels.shape[0]) + k + 9)
        )
        cdef fc_sets sets
        cdef fc_labelling of = fc_labelling(&self.c, &sets, first_or_null(weights), k, &labels[0])
        cdef fc_drawing how = fc_drawing(
            &uniforms[0, 0], uniforms.shape[1], &temperatures[0], uniforms.shape[0], within_pairs
        )
        cdef fc_status status
        view_sets(rows, &sets)
        with nogil:
            status = fc_draw_labels(run.c, &of, &how)
        run.check(status)


def likeliest(Run run, rows, graph, const double[::1] gains, const int32_t[::1] column_of,
              const double[:, ::1] costs, const double[::1] priors, const double[::1] weights,
              bint has_background, const int32_t[::1] own, const double[::1] handicaps):
    cdef fc_item_model model = fc_item_model(
        view_graph(graph), &column_of[0], &costs[0, 0], &priors[0], &weights[0],
        priors.shape[0], has_background, NULL, NULL, NULL
    )
    cdef fc_sets sets
    cdef fc_status status
    if own is not None:
        model.own, model.handicaps = &own[0], &handicaps[0]
    model.gains.data = <double *>&gains[0]
    view_sets(rows, &sets)
    labels = np.empty(sets.n_rows, np.int32)
    cdef int32_t[::1] out = labels
    with nogil:
        status = fc_likeliest(run.c, &model, &sets, &out[0])
    run.check(status)
    return labels
