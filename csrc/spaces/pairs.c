#include "spaces/pairs.h"

enum { VECTOR_COLUMNS = 8, VECTOR_PAIRS = 2 };

void fc_measure_pairs(const fc_run *run, const fc_space *a, const int32_t *rows_a,
                      const fc_space *b, const int32_t *rows_b, int64_t count, double *reduced) {
    if (fc_sums_squares(a) && fc_dimensions(a) >= VECTOR_COLUMNS && count >= VECTOR_PAIRS)
        FC_KERNEL(run->isa, fc_square_pairs)(a, rows_a, b, rows_b, count, reduced);
    else
        for (int64_t i = 0; i < count; i++)
            reduced[i] = fc_reduced_distance(a, rows_a[i], b, rows_b[i]);
}
