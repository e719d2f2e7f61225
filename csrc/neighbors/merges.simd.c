/* Each step of a merge waits for the one before it, so four merges take turns. They run without
 * branches, into padding that adds zeros. O(stored values) a pair. */
#include "neighbors/merges.h"

#include "simd/loads.h"
#include "spaces/merge.h"

enum { WAYS = FC_MERGE_WAYS, STEPS = 7, CHUNK = 8 };
_Static_assert(STEPS < CHUNK, "the padding must outlast a round of steps");

FC_INLINE void lay_out_chunks(fc_storage storage, const void *values, int64_t from, int64_t count,
                              const int32_t *columns, double length, fc_merger to) {
    for (int64_t i = 0; i < count; i += CHUNK) {
        memcpy(to.columns + i, columns + from + i, CHUNK * sizeof *columns);
        FC_UNROLL for (int v = 0; v < CHUNK; v += VD_LANES)
            vd_store(to.values + i + v,
                     vd_div(vd_load_cells(values, from + i + v, storage), vd_set(length)));
    }
}

/* Returns where the row ends, and its padding begins. Short rows all take one chunk, which reads
 * into the next row, so that their lengths need no predicting. */
FC_INLINE int64_t lay_out(fc_merger m, int64_t at, const fc_space *space, int32_t row) {
    const fc_cursor c = fc_cursor_of(space, row);
    const int64_t count = c.end - c.at;
    const double length = space->lengths ? c.length : 1;
    const fc_merger to = {m.columns + at, m.values + at};
    if (c.end + CHUNK > c.rows.indptr[c.rows.n_rows])
        for (int64_t i = 0; i < count; i++) {
            to.columns[i] = (uint32_t)c.rows.indices[c.at + i];
            to.values[i] = fc_stored_value(&c.rows, c.at + i) / length;
        }
    else if (c.rows.narrow)
        lay_out_chunks(FC_FLOAT32, c.rows.narrow, c.at, count, c.rows.indices, length, to);
    else
        lay_out_chunks(FC_FLOAT64, c.rows.wide, c.at, count, c.rows.indices, length, to);
    memset(to.columns + count, 0xff, CHUNK * sizeof *to.columns);
    FC_UNROLL for (int v = 0; v < CHUNK; v += VD_LANES) vd_store(to.values + count + v, vd_zero());
    return at + count;
}

/* Within a round it is the arrays that move on, and not the indices. The side whose column is the
 * later one reads one of the zeros that `values` begins with, and falls behind. */
FC_INLINE double step(fc_merger m, int64_t *x, int64_t *y) {
    const int64_t ahead = (int64_t)m.columns[*x] - m.columns[*y];
    const int64_t x_stays = -ahead >> 63, y_stays = ahead >> 63;
    const double gap = m.values[*x & ~x_stays] - m.values[*y & ~y_stays];
    *x += x_stays;
    *y += y_stays;
    return gap * gap;
}

void FC_SIMD(fc_merge_squares)(fc_merger m, const fc_space *own, int32_t query,
                               const fc_space *space, const int32_t *rows, int64_t count,
                               double *reduced) {
    memset(m.values, 0, CHUNK * sizeof *m.values);
    const int64_t x_end = lay_out(m, CHUNK, own, query);
    for (int64_t first = 0; first < count; first += WAYS) {
        int64_t x[WAYS], y[WAYS], y_ends[WAYS], last = x_end;
        double totals[WAYS] = {0};
        for (int64_t i = first + WAYS; i < FC_MIN(first + 2 * WAYS, count); i++)
            fc_prefetch_stored(&space->sparse, rows[i]);
        FC_UNROLL for (int w = 0; w < WAYS; w++) {
            const bool is_idle = first + w >= count;
            x[w] = is_idle ? x_end : CHUNK;
            y[w] = is_idle ? x_end : last + CHUNK;
            last = y_ends[w] = is_idle ? x_end : lay_out(m, y[w], space, rows[first + w]);
        }
        for (int64_t left = 1; left;) {
            FC_KEEP_LOOP for (fc_merger at = m; at.columns < m.columns + STEPS;
                              at.columns++, at.values++) FC_UNROLL for (int w = 0; w < WAYS; w++)
                totals[w] += step(at, &x[w], &y[w]);
            left = 0;
            FC_UNROLL for (int w = 0; w < WAYS; w++) {
                x[w] = FC_MIN(x[w] + STEPS, x_end);
                y[w] = FC_MIN(y[w] + STEPS, y_ends[w]);
                left |= (x_end - x[w]) | (y_ends[w] - y[w]);
            }
        }
        FC_UNROLL for (int w = 0; w < WAYS; w++) if (first + w < count) reduced[first + w] =
            totals[w];
    }
}
