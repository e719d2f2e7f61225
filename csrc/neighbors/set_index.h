/* The two indexes behind the set join. Only the searches of sets include this. */
#ifndef FC_SET_INDEX_H
#define FC_SET_INDEX_H

#include "neighbors/set_join.h"

enum { PLANE_ROWS = 512 }; /* planes are padded to whole vectors of this many rows */

/* For each item in use, one bit for each indexed row. Where that is too much, rare items only list
 * their rows. */
typedef struct {
    int64_t words;        /* in one plane */
    uint32_t *bits;       /* plane 0 is empty, plane 1 marks the rows that have an item */
    int32_t *of_item;     /* the item's plane; 0 for one that is rare, or that no indexed row has */
    int64_t first_step;   /* with steps: from this plane on, the rows that have each step */
    int64_t rare_up_to;   /* rows that have the item. 0 with weights or steps */
    int64_t *rare_starts; /* by item, if any are rare */
    int32_t *rare_rows;
} set_planes;

typedef struct {
    uint64_t marks; /* set_mark of the row's items from this one on, rarest first */
    int32_t row, length;
    float rest;      /* at least the weight of those items, over the row's size */
    int32_t n_alike; /* postings from here on with this length and rest; their rows rise */
} set_posting;

/* For each item, the rows that have it among their rarest. */
typedef struct {
    int32_t *rank;   /* by item: the rarest is 0 */
    int64_t *starts; /* by rank */
    set_posting *postings;
} set_prefixes;

struct fc_set_index {
    fc_sets sets;
    fc_set_limit limit;
    double least_similarity; /* a little under the limit, for filters */
    double *sizes;           /* by row: items, or their weight */
    bool uses_planes;
    double cost_per_query; /* about, in nanoseconds */
    set_planes planes;
    set_prefixes prefixes;
};

/* A row's items by rising rank, each with the weight and the marks of those from it on. */
typedef struct {
    int32_t *ranks, *spare;
    double *weight_of_rank; /* NULL without weights */
    double *rests;
    uint64_t *marks;
} set_prefix;

/* One worker's room for a query of the prefixes. */
typedef struct {
    set_prefix prefix;
    uint8_t *in_query, *met; /* by item; by indexed row. All 0 between queries */
    int32_t *near, *spare;
} set_probe;

typedef struct {
    int32_t shared, either, row;
} set_match;

/* One join in progress. */
typedef struct {
    fc_run *run;
    const fc_set_index *index;
    const fc_sets *queries;
    const int32_t *rows;
    int64_t n_queries, longest, grain;
    const char *stage;
    fc_set_visit visit;
    void *context;
} set_join;

FC_INLINE bool set_is_near(fc_set_limit limit, fc_overlap overlap) {
    return limit.is_distance ? fc_jaccard_distance(overlap) <= limit.value
                             : fc_jaccard_similarity(overlap) >= limit.value;
}

FC_INLINE int64_t set_length(const fc_sets *sets, int64_t row) {
    return sets->indptr[row + 1] - sets->indptr[row];
}

FC_INLINE double set_size(const fc_sets *sets, int64_t row) {
    if (!sets->weights)
        return (double)set_length(sets, row);
    double size = 0;
    for (int64_t at = sets->indptr[row]; at < sets->indptr[row + 1]; at++)
        size += sets->weights[sets->indices[at]];
    return size;
}

/* The SET_MARKS commonest items have a bit each, and the others share those. */
enum { SET_MARKS = 64 };
FC_INLINE uint64_t set_mark(int32_t rank) { return (uint64_t)1 << (rank & (SET_MARKS - 1)); }

FC_INLINE void set_flag_items(const fc_set_index *index, const fc_sets *queries, int64_t row,
                              uint8_t *in_query, uint8_t flag) {
    for (int64_t at = queries->indptr[row]; at < queries->indptr[row + 1]; at++)
        if (queries->indices[at] < index->sets.n_items)
            in_query[queries->indices[at]] = flag;
}

FC_INLINE int64_t set_query_row(const set_join *join, int64_t position) {
    return join->rows ? join->rows[position] : position;
}

/* `frequency` is the number of indexed rows that have each item. */
fc_status set_planes_build(fc_run *run, fc_set_index *index, const int32_t *frequency);
fc_status set_planes_join(const set_join *join);
fc_status set_prefixes_rank(fc_run *run, fc_set_index *index, const int32_t *frequency);
fc_status set_prefixes_cost(fc_run *run, const fc_set_index *index, double *per_query);
fc_status set_prefixes_build(fc_run *run, fc_set_index *index);
fc_status set_prefixes_join(const set_join *join);
/* Fills `prefix`, and returns how many of its items must be probed. */
int64_t set_find_prefix(const fc_run *run, const fc_set_index *index, const fc_sets *sets,
                        int64_t row, double size, const set_prefix *prefix);
/* One for each worker, for queries of up to `longest` items. */
fc_status set_probes_new(fc_run *run, const fc_set_index *index, int64_t longest,
                         set_probe **probes);
void set_probes_free(fc_run *run, set_probe *probes);

/* Lists in probe->near the rows that the filters leave, and returns how many. One that is surely
 * near is listed as ~row. */
FC_DECLARE_KERNEL(int64_t, set_gather_candidates,
                  (const fc_set_index *index, const set_probe *probe, int64_t prefix, double size));
/* Without weights: writes the k most similar rows other than `itself`, in order. Where too few
 * share anything, the list ends in matches that share 0. Without `breaks_ties`, any of the rows
 * that tie with the last may be listed. */
FC_DECLARE_KERNEL(void, set_best_matches,
                  (const fc_set_index *index, const set_probe *probe, int64_t prefix,
                   int64_t length, int32_t itself, bool breaks_ties, int64_t k, set_match *best));

/* The plane kernels list a query's near rows and return how many. `planes` is scratch for the
 * query's items, padded to a multiple of 8. */
FC_DECLARE_KERNEL(int64_t, set_planes_count,
                  (const fc_set_index *index, const int32_t *items, int64_t length,
                   const uint32_t *head_start, const uint32_t **planes, int32_t *near));
FC_DECLARE_KERNEL(int64_t, set_planes_weigh,
                  (const fc_set_index *index, const fc_sets *queries, int64_t row, int32_t *near));

/* The digits of a counter that can reach `length`. */
FC_INLINE int set_counter_digits(int64_t length) {
    int digits = 3;
    while (length >> digits)
        digits++;
    return digits;
}

#endif
