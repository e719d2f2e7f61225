#include "spaces/pairs.h"

enum { VECTOR_COLUMNS = 8, VECTOR_PAIRS = 2 };

FC_INLINE void square_few_columns(fc_storage storage, fc_points a, const int32_t *rows_a,
                                  fc_points b, const int32_t *rows_b, int64_t count,
                                  double *reduced) {
    for (int64_t i = 0, d = a.n_columns; i < count; i++) {
        double total = 0;
        for (int64_t column = 0; column < d; column++) {
            const double gap = fc_cell(a.values, rows_a[i] * d + column, storage) -
                               fc_cell(b.values, rows_b[i] * d + column, storage);
            total += gap * gap;
        }
        reduced[i] = total;
    }
}

void fc_measure_pairs(const fc_run *run, const fc_space *a, const int32_t *rows_a,
                      const fc_space *b, const int32_t *rows_b, int64_t count, double *reduced) {
    const bool are_plain =
        fc_sums_squares(a) && !a->lengths && !b->lengths && a->points.storage == b->points.storage;
    if (fc_sums_squares(a) && fc_dimensions(a) >= VECTOR_COLUMNS && count >= VECTOR_PAIRS)
        FC_KERNEL(run->isa, fc_square_pairs)(a, rows_a, b, rows_b, count, reduced);
    else if (are_plain && a->points.storage == FC_FLOAT64)
        square_few_columns(FC_FLOAT64, a->points, rows_a, b->points, rows_b, count, reduced);
    else if (are_plain && a->points.storage == FC_FLOAT32)
        square_few_columns(FC_FLOAT32, a->points, rows_a, b->points, rows_b, count, reduced);
    else
        for (int64_t i = 0; i < count; i++)
            reduced[i] = fc_reduced_distance(a, rows_a[i], b, rows_b[i]);
}
