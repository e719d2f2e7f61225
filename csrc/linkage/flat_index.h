/* The nearest site of another owner, among a few thousand that fit in the cache.
 *
 * Sites lie in blocks of 16, cut along columns, with no tree above them: a search
 * tests every block's box, 16 at a time, and all sites of a cluster search together. Boxes only
 * grow, and the blocks are cut again whenever half of the sites have gone. Coordinates in float32,
 * or in 16 bits where those are fine enough, only filter, and equal costs go to the lowest row. */
#ifndef FC_FLAT_INDEX_H
#define FC_FLAT_INDEX_H

#include <math.h>

#include "spanning/sites.h"

enum { FC_FLAT_BLOCK = 16, FC_FLAT_QUERIES = 10 /* that search together */ };
enum { FC_FLAT_APART = 5 /* that share a pass, each for its own answer */ };

#define FC_FLAT_RADIUS 32000.0

/* The cost of a pair is its squared distance, with `ward` times w1 w2 / (w1 + w2). */
typedef struct {
    const fc_sites *sites; /* NULL where the index is not in use */
    bool ward;
    double *origin, scale, heaviest;
    int64_t n_live, n_cut, n_blocks, most_slots;
    float *positions;    /* by site, column: (site - origin) * scale, at most FC_FLAT_RADIUS long */
    int16_t *wholes;     /* NULL, or the same rounded, in an even number of columns */
    int32_t *columns;    /* by block, word, lane: a word is two wholes, or else a float's bits */
    float *squares;      /* by slot: the squared length of the wholes, or 0; infinite once empty */
    float *boxes;        /* by 16 blocks, column, (low, high), block */
    float *tags;         /* by slot: see fc_owner_tag */
    float *lightness;    /* by slot: heaviest / weight */
    float *lightest;     /* by block */
    int32_t *slots;      /* by site: block * 16 + lane */
    int32_t *site_at;    /* by slot */
    uint64_t *keys;      /* scratch for cutting */
    float *scores;       /* by worker: the box of the queries, and scores */
    int32_t *contenders; /* by worker: blocks */
} fc_flat_index;

/* Where no table of gaps does. */
FC_INLINE bool fc_flat_pays(const fc_sites *sites) {
    return sites->count <= 4096 && sites->n_columns <= 64;
}

/* Of the sites that have an owner, and must have offsets. It stays out of use if float32 is too
 * rough for them. */
fc_status fc_flat_open(fc_run *run, fc_flat_index *index, const fc_sites *sites, bool ward);
void fc_flat_close(fc_run *run, fc_flat_index *index);
void fc_flat_remove(fc_flat_index *index, int32_t site);
/* Between searches. */
void fc_flat_cut_if_sparse(const fc_run *run, fc_flat_index *index);

FC_INLINE float *fc_flat_box(const fc_flat_index *index, int64_t block) {
    const int64_t lane = block % FC_FLAT_BLOCK;
    return index->boxes + 2 * (block - lane) * index->sites->n_columns + lane;
}

FC_INLINE int64_t fc_flat_scratch_size(const fc_flat_index *index) {
    return FC_FLAT_APART * index->most_slots +
           fc_round_up(2 * index->sites->n_columns, 2 * FC_FLAT_BLOCK);
}

/* Twice the most by which rounding to wholes changes a distance. */
FC_INLINE float fc_flat_doubt(int64_t d) { return 2.1f * sqrtf((float)d); }

FC_INLINE void fc_flat_locate(const fc_flat_index *index, int32_t site, int64_t d) {
    const double *restrict anchor = index->sites->anchors + site * d;
    const double *restrict offset = index->sites->offsets + site * d;
    const double *restrict origin = index->origin, scale = index->scale;
    float *restrict position = index->positions + site * d;
    for (int64_t c = 0; c < d; c++)
        position[c] = (float)(((anchor[c] - origin[c]) + offset[c]) * scale);
}

/* Takes in a site's new offset, weight and owner. */
FC_DECLARE_KERNEL(void, fc_flat_update, (const fc_flat_index *index, int32_t site));
/* Lays out the first n_live of `site_at`, in that order. */
FC_DECLARE_KERNEL(void, fc_flat_fill, (const fc_flat_index *index));
/* Searches from the query's site and those that follow it in `next_site`, which may be NULL. */
FC_DECLARE_KERNEL(void, fc_flat_search,
                  (const fc_flat_index *index, const int32_t *next_site, fc_site_query *query,
                   int worker));

/* From each of up to FC_FLAT_APART sites, which share work if they lie close together. */
FC_DECLARE_KERNEL(void, fc_flat_search_each,
                  (const fc_flat_index *index, const int32_t *sites, int count,
                   fc_site_query *queries, int worker));

#endif
