/* The overlap of two sorted rows, by merging: the definition that every faster path must equal. */
#include "spaces/sets.h"

enum { BLOCK = 8 };

/* Blocks of both rows meet all against all, which takes a few vector operations and moves on by a
 * whole block. A step of the merge would wait for the step before. */
static int64_t count_shared(const int32_t *x, const int32_t *x_end, const int32_t *y,
                            const int32_t *y_end) {
    int32_t by_lane[BLOCK] = {0};
    while (x_end - x >= BLOCK && y_end - y >= BLOCK) {
        const int32_t last_x = x[BLOCK - 1], last_y = y[BLOCK - 1];
        FC_UNROLL for (int i = 0; i < BLOCK; i++)
            FC_KEEP_LOOP for (int lane = 0; lane < BLOCK; lane++) by_lane[lane] += x[i] == y[lane];
        x += BLOCK * (last_x <= last_y);
        y += BLOCK * (last_y <= last_x);
    }
    int64_t count = 0;
    for (int lane = 0; lane < BLOCK; lane++)
        count += by_lane[lane];
    while (x < x_end && y < y_end) {
        const int32_t i = *x, j = *y;
        count += i == j;
        x += i <= j;
        y += j <= i;
    }
    return count;
}

fc_overlap fc_sets_overlap(const fc_sets *a, int64_t row_a, const fc_sets *b, int64_t row_b) {
    const int32_t *x = a->indices + a->indptr[row_a], *x_end = a->indices + a->indptr[row_a + 1];
    const int32_t *y = b->indices + b->indptr[row_b], *y_end = b->indices + b->indptr[row_b + 1];
    const double *weights = a->weights;
    const int32_t per_step = a->items_per_step;
    if (!weights && !per_step) {
        const int64_t count = count_shared(x, x_end, y, y_end);
        return (fc_overlap){(double)count, (double)((x_end - x) + (y_end - y) - count)};
    }
    double shared = 0, size_x = 0, size_y = 0;
    while (x < x_end && y < y_end) {
        int32_t i = *x, j = *y;
        double weight_i = weights ? weights[i] : 1, weight_j = weights ? weights[j] : 1;
        bool same_step = per_step && i / per_step == j / per_step;
        bool take_x = same_step | (i <= j), take_y = same_step | (j <= i);
        shared += i == j ? weight_i : 0;
        size_x += (per_step ? same_step : take_x) ? weight_i : 0;
        size_y += (per_step ? same_step : take_y) ? weight_j : 0;
        x += take_x;
        y += take_y;
    }
    for (; !per_step && x < x_end; x++)
        size_x += weights ? weights[*x] : 1;
    for (; !per_step && y < y_end; y++)
        size_y += weights ? weights[*y] : 1;
    return (fc_overlap){shared, size_x + size_y - shared};
}
