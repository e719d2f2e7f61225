/* What the values of rows are like. The same for their sparse and their dense form. */
#ifndef FC_CENSUS_H
#define FC_CENSUS_H

#include "base/run.h"
#include "spaces/space.h"

enum { FC_LONG_ROW = 33 }; /* values that aren't 0, on average */
enum { FC_FILLED_PART = 10 };

typedef struct {
    int64_t n_values, most_values; /* that aren't 0: in all, and in one row */
    double greatest_square;
    bool has_negative;
    bool is_long, is_filled;
} fc_census;

/* Of a space that suits products. */
fc_status fc_take_census(fc_run *run, const fc_space *space, fc_census *census);

/* The share of sampled pairs whose square is under `share` of |x|^2 + |y|^2, plus `least`. */
double fc_share_of_close_pairs(const fc_space *space, double share, double least);

typedef struct {
    int64_t least_values; /* in the mean row */
    int64_t filled_part;  /* at most one cell in so many isn't 0 */
    double room;          /* bytes */
} fc_compact_limits;

/* If Euclidean or cosine rows are within the limits, and are dense or store zeros, `compact` gets
 * their sparse form without zeros, which has the same distances. Else it is left without rows. */
fc_status fc_compact_rows(fc_run *run, const fc_space *space, fc_compact_limits limits,
                          fc_space *compact);
void fc_compact_rows_free(fc_run *run, fc_space *compact);

FC_DECLARE_KERNEL(int64_t, fc_count_nonzero,
                  (const double *values, int64_t count, bool *has_negative));

#endif
