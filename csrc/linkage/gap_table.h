/* Lower bounds on the squared gaps between all pairs of points: sites, and means of them.
 *
 * Where rows are few beside their columns, this takes the room of a few copies of them, and a
 * search reads one line in place of every row. The first bounds come from 16-bit products. A mean's
 * are a blend of its parts' (Stewart's theorem). They only filter: no result depends on them.
 *
 * Invariant: the bound of a pair is in the line of whichever changed last, and the other line
 * copies it when it is next read. */
#ifndef FC_GAP_TABLE_H
#define FC_GAP_TABLE_H

#include "neighbors/rounded.h"
#include "spanning/sites.h"

#define FC_OWN_GAP 1e30f /* on the diagonal: above all bounds, and yet finite */
enum { FC_TABLE_STRIP = 32 };

typedef struct {
    int64_t n_sites, capacity;
    int64_t width;                 /* of the points in use, in whole strips */
    int64_t stride;                /* from one line to the next */
    float *cells;                  /* NULL where no table pays */
    double scale;                  /* a cell is of lengths times this */
    float most_error, most_square; /* of a rounded site */
    float *barred;                 /* by point: 0 for a site that may be found, and else infinity */
    int32_t clock, *log;           /* the point that changed at each tick */
    int32_t *changed, *seen; /* by point: the tick of its change, and of its line's last reading */
    float *scores;           /* by worker */
    int32_t *listed;         /* by worker */
} fc_gap_table;

/* With room for `n_means` points after the sites, which have no offsets yet. It has no cells if
 * they would take over `most_bytes`. */
fc_status fc_gap_table_open(fc_run *run, fc_gap_table *table, const fc_sites *sites,
                            int64_t n_means, int64_t most_bytes);
/* The same for a caller with no other search. It still has no cells if 16 bits are too rough. */
fc_status fc_gap_table_build(fc_run *run, fc_gap_table *table, const fc_sites *sites,
                             int64_t n_means);
void fc_gap_table_close(fc_run *run, fc_gap_table *table);
/* Forgets all means, and bars no site. No site's own line may have been blended into. */
void fc_gap_table_rewind(fc_gap_table *table);

/* Threads may read the lines of different points at once. */
const float *fc_gap_line(const fc_gap_table *table, int32_t point);
/* The place that is a share of the way from a to b, which are at most `square` apart. */
typedef struct {
    float of_a, of_b, less;
} fc_blend;
fc_blend fc_blend_of(const fc_gap_table *table, double share, double square);
/* Makes such a place the point `into`, which may be a or b. */
void fc_gap_table_blend(const fc_run *run, fc_gap_table *table, int32_t into, int32_t a, int32_t b,
                        fc_blend blend);
typedef struct {
    int32_t kept, joining;
    fc_blend blend;
} fc_blended_pair;
/* The same for many pairs of sites, in parallel. Each `joining` is removed. */
fc_status fc_gap_table_merge(fc_run *run, fc_gap_table *table, const fc_blended_pair *pairs,
                             int64_t count);
/* Gives `kept` the greater of its bounds and those of `joining`, which is removed. */
void fc_gap_table_take_greater(fc_gap_table *table, int32_t kept, int32_t joining);
/* Two sites whose square, in the table's scale, is about this or more had no lower first bound. */
float fc_least_cell(const fc_gap_table *table, double square);
/* For a point whose bounds no line will need again. */
FC_INLINE void fc_gap_table_remove(fc_gap_table *table, int32_t point) {
    table->barred[point] = INFINITY;
    table->changed[point] = 0;
}

/* A search from one site, whose scores times `unit` are lower bounds on costs in the table's scale.
 */
typedef struct {
    const fc_sites *sites;
    double (*measure)(void *context, int32_t from, int32_t to);
    void *context;
    double unit;
    int worker;
} fc_table_search;

FC_INLINE float *fc_table_scores(const fc_gap_table *table, int worker) {
    return table->scores + worker * table->stride;
}
/* No score above this has such a cost. */
float fc_table_reach(const fc_gap_table *table, double cost, double unit);
/* Offers the query each site of another owner that the worker's scores don't rule out. */
fc_status fc_table_settle(fc_run *run, const fc_gap_table *table, const fc_table_search *search,
                          float least, fc_site_query *query);

/* Fills the cells of a strip of sites with all earlier ones. `panel` holds that many rows' words.
 */
FC_DECLARE_KERNEL(fc_status, fc_fill_strip,
                  (fc_run * run, const fc_gap_table *table, const fc_rounded *rounded,
                   int64_t first, int32_t *panel));
/* fc_squared_gap, in the widest vectors. */
FC_DECLARE_KERNEL(double, fc_wide_gap,
                  (const double *a, const double *a_offset, const double *b, const double *b_offset,
                   int64_t d));
FC_DECLARE_KERNEL(void, fc_blend_lines,
                  (const float *a, const float *b, fc_blend blend, int64_t width, float *out));
/* Scores the sites: their bounds, over own + lightness[site] unless that is NULL. Returns the
 * least. */
FC_DECLARE_KERNEL(float, fc_score_line,
                  (const fc_gap_table *table, const float *line, float own, const float *lightness,
                   float *scores));
/* Returns how many scores are at most the limit, which is finite. */
FC_DECLARE_KERNEL(int64_t, fc_list_scores,
                  (const float *scores, int64_t count, float limit, int32_t *listed));

#endif
