/* Each step of a merge waits for the one before it, so four merges take turns. They run without
 * branches, into padding that adds zeros. O(stored values) a pair. */
#include "neighbors/merges.h"

#include "spaces/merge.h"

enum { WAYS = 4, STEPS = 4, PADDING = STEPS + 1, APART = 512 };

int64_t fc_most_stored(fc_rows rows) {
    const int64_t *starts = rows.space->sparse.indptr;
    int64_t most = 0;
    for (int64_t i = 0; i < rows.count; i++)
        most = FC_MAX(most, starts[fc_row_at(rows, i) + 1] - starts[fc_row_at(rows, i)]);
    return most;
}

fc_status fc_new_mergers(fc_run *run, int64_t of_query, int64_t of_row, fc_merger **mergers) {
    const int64_t room = of_query + WAYS * of_row + APART;
    fc_merger all;
    FC_NEW(run, *mergers, fc_workers(run));
    FC_NEW(run, all.columns, fc_workers(run) * room);
    FC_NEW(run, all.values, fc_workers(run) * room);
    for (int w = 0; w < fc_workers(run); w++)
        (*mergers)[w] = (fc_merger){all.columns + w * room, all.values + w * room};
    return FC_OK;
}

void fc_free_mergers(fc_run *run, fc_merger *mergers) {
    FC_FREE_ALL(run, mergers->columns, mergers->values, mergers);
}

/* Returns where the row ends, and its padding begins. */
FC_INLINE int64_t lay_out(fc_merger m, int64_t at, const fc_space *space, int32_t row) {
    const fc_cursor c = fc_cursor_of(space, row);
    const int64_t count = c.end - c.at;
    const double length = c.length ? c.length : 1;
    for (int64_t i = 0; i < count; i++) {
        m.columns[at + i] = (uint32_t)c.rows.indices[c.at + i];
        m.values[at + i] = fc_stored_value(&c.rows, c.at + i) / length;
    }
    for (int64_t i = count; i < count + PADDING; i++) {
        m.columns[at + i] = UINT32_MAX;
        m.values[at + i] = 0;
    }
    return at + count;
}

/* A side whose column is the later one reads the 0 that `values` begins with, and stays. */
FC_INLINE double step(fc_merger m, int64_t *x, int64_t *y) {
    const int64_t ahead = (int64_t)m.columns[*x] - m.columns[*y];
    const int64_t x_goes = (ahead - 1) >> 63, y_goes = ~ahead >> 63;
    const double gap = m.values[*x & x_goes] - m.values[*y & y_goes];
    *x -= x_goes;
    *y -= y_goes;
    return gap * gap;
}

void fc_merge_squares(fc_merger m, const fc_space *own, int32_t query, const fc_space *space,
                      const int32_t *rows, int64_t count, double *reduced) {
    m.values[0] = 0;
    const int64_t x_end = lay_out(m, 1, own, query);
    for (int64_t first = 0; first < count; first += WAYS) {
        int64_t x[WAYS], y[WAYS], y_ends[WAYS], last = x_end;
        double totals[WAYS] = {0};
        for (int64_t i = first + WAYS; i < FC_MIN(first + 2 * WAYS, count); i++)
            fc_prefetch_stored(&space->sparse, rows[i]);
        FC_UNROLL for (int w = 0; w < WAYS; w++) {
            const bool is_idle = first + w >= count;
            x[w] = is_idle ? x_end : 1;
            y[w] = is_idle ? x_end : last + PADDING;
            last = y_ends[w] = is_idle ? x_end : lay_out(m, y[w], space, rows[first + w]);
        }
        for (int64_t left = 1; left;) {
            FC_KEEP_LOOP for (int i = 0; i < STEPS; i++) FC_UNROLL for (int w = 0; w < WAYS; w++)
                totals[w] += step(m, &x[w], &y[w]);
            left = 0;
            FC_UNROLL for (int w = 0; w < WAYS; w++) {
                x[w] = FC_MIN(x[w], x_end);
                y[w] = FC_MIN(y[w], y_ends[w]);
                left |= (x_end - x[w]) | (y_ends[w] - y[w]);
            }
        }
        FC_UNROLL for (int w = 0; w < WAYS; w++) if (first + w < count) reduced[first + w] =
            totals[w];
    }
}
