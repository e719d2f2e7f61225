/* The columns of sparse rows that no origin makes short: a date or else 0, a code for "missing".
 *
 * Rows that are near each other are both far from the origin there, so products would lose their
 * distance. A filter takes direct differences in these columns, and products in the rest. */
#ifndef FC_HEAVY_H
#define FC_HEAVY_H

#include "spaces/origin.h"

enum { FC_MOST_HEAVY = 8 };

typedef struct {
    int count;
    int32_t columns[FC_MOST_HEAVY]; /* rising */
} fc_heavy;

/* For the rows that the origin was chosen for. */
fc_heavy fc_heavy_choose(const fc_space *space, const int32_t *listed, int64_t count,
                         fc_origin origin);

/* Writes the row's coordinates in those columns, `stride` apart. */
FC_INLINE void fc_read_heavy(const fc_heavy *heavy, fc_cursor row, double *out, int64_t stride) {
    for (int i = 0; i < heavy->count; i++) {
        while (row.at < row.end && row.rows.indices[row.at] < heavy->columns[i])
            row.at++;
        const bool is_stored = row.at < row.end && row.rows.indices[row.at] == heavy->columns[i];
        out[i * stride] = is_stored ? fc_cursor_coordinate(&row) : 0;
    }
}

#endif
