/* The join of sparse points, for spaces with FC_HAS_POSTINGS. Each query gets bounds on its reduced
 * distance to every indexed row, and the caller measures those that the bounds leave open. */
#ifndef FC_POSTINGS_H
#define FC_POSTINGS_H

#include "neighbors/search.h"
#include "spaces/heavy.h"

enum { FC_STRETCH = 64, FC_PROBE_BATCH = 8 }; /* places that share a bound; queries at a time */
enum { FC_HEAVY = -1 };

typedef struct {
    int32_t where; /* a place, or for a query one of the common columns */
    float value;
} fc_posting;

/* The rows are at places in their own order. Values count from `origin`, times `scale`. */
typedef struct fc_postings {
    fc_rows rows;
    fc_isa isa;
    int64_t n_stretches, n_slots, n_common, most_stored;
    fc_origin origin;
    fc_heavy heavy; /* these columns are in `heavy_block` alone, and in no squared length */
    double scale;
    int32_t *columns; /* by slot: 1 + its column, or 0. NULL where each column is its own slot */
    int32_t *common;  /* by slot: 1 + its number among the common columns, 0 or FC_HEAVY */
    int64_t *starts;  /* by slot, in `lists` */
    uint8_t *signs;   /* by slot: the signs of its values, a bit for each */
    fc_posting *lists;
    float *block;         /* the common columns: by stretch, column and place */
    double *heavy_block;  /* likewise, but neither shifted nor scaled */
    float *squares;       /* by place: the squared length, and infinity past the last row */
    float *least_squares; /* by stretch */
} fc_postings;

/* The column's slot, or the empty one that it would take. */
FC_INLINE int64_t fc_slot_of(const fc_postings *index, int32_t column) {
    if (!index->columns)
        return column;
    int64_t slot = (int64_t)((fc_mix((uint64_t)column) >> 32) * (uint64_t)index->n_slots >> 32);
    while (index->columns[slot] && index->columns[slot] != column + 1)
        slot = slot + 1 < index->n_slots ? slot + 1 : 0;
    return slot;
}

FC_INLINE uint8_t fc_sign_bit(double value) { return (uint8_t)((value > 0) + 2 * (value < 0)); }

fc_status fc_postings_build(fc_run *run, fc_rows rows, fc_postings *index);
void fc_postings_free(fc_run *run, fc_postings *index);

/* One query's products with all the indexed rows. */
typedef struct {
    const fc_postings *index;
    int32_t row;
    double square;             /* infinite for a query so far out that nothing is known */
    float shrink;              /* 1 minus the relative error of the expansion */
    int64_t right_angle_terms; /* a row that stores no more, and whose product is 0, is at 1 */
    int64_t n_common;
    fc_posting *common;
    double heavy[FC_MOST_HEAVY];
    struct fc_term *terms; /* room for its other columns */
    float *dots;           /* by place */
    float *least;          /* by stretch: at most the least shrink * squares - 2 * dots */
    int32_t *met;          /* the places whose postings it met, each once unless terms cancel, */
    int64_t n_met;         /* or -1 if they were too many to list, or a block is needed */
    int32_t *places;       /* by place: room for the caller */
} fc_products;

/* Called once for each query, which is named by its position. */
typedef fc_status (*fc_products_visit)(void *context, int64_t position, const fc_products *products,
                                       int worker);

fc_status fc_postings_join(fc_run *run, const char *stage, const fc_postings *index,
                           fc_rows queries, fc_products_visit visit, void *context);

/* Lists in products->places, rising, all that may be within the reduced limit. */
int64_t fc_places_maybe_within(const fc_products *products, double limit);
/* The same without doubt. `own` is the query's space. */
fc_status fc_places_within(fc_run *run, const fc_products *products, const fc_space *own,
                           double limit, int64_t *count);
/* The same for all that may be among the k nearest. `room` holds a float for each place. */
int64_t fc_places_maybe_nearest(const fc_products *products, int64_t k, float *room);

/* A bit for each place of the stretch whose shrink * squares - 2 * dots is at most the cutoff. */
FC_DECLARE_KERNEL(uint64_t, fc_places_below, (const fc_products *p, int64_t stretch, float cutoff));
/* The k-th least of k or more positive values. They are followed by room up to a whole stretch. */
FC_DECLARE_KERNEL(float, fc_kth_least, (float *values, int64_t count, int64_t k));
/* A quicker bound on that, with seldom many more than k values up to it. */
FC_DECLARE_KERNEL(float, fc_above_kth, (float *values, int64_t count, int64_t k));
/* Keeps, in order, the values that are at most the cutoff, and their places. */
FC_DECLARE_KERNEL(int64_t, fc_keep_at_most,
                  (int32_t *places, float *values, int64_t count, float cutoff));
/* For the queries that list no places: adds the common and heavy columns, and fills `least`. */
FC_DECLARE_KERNEL(void, fc_finish_products, (fc_products * batch, int count));

#endif
