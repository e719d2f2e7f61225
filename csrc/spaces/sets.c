/* The overlap of two sorted rows, by merging: the definition that every faster path must equal. */
#include "spaces/sets.h"

fc_overlap fc_sets_overlap(const fc_sets *a, int64_t row_a, const fc_sets *b, int64_t row_b) {
    const int32_t *x = a->indices + a->indptr[row_a], *x_end = a->indices + a->indptr[row_a + 1];
    const int32_t *y = b->indices + b->indptr[row_b], *y_end = b->indices + b->indptr[row_b + 1];
    const double *weights = a->weights;
    const int32_t per_step = a->items_per_step;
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
