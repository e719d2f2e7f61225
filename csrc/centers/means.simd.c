/* Sums of rows by cluster. Each column has a lane of its own, so all levels give the same bits. */
#include "centers/means.h"

#include "simd/vec.h"

FC_INLINE vd load_cells(const void *row, int64_t column, bool is_float32) {
    return is_float32 ? vd_load_floats((const float *)row + column)
                      : vd_load((const double *)row + column);
}

FC_INLINE void add_rows(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                        int count, int64_t d, bool is_float32) {
    fc_members members = *cells->members;
    members.points.n_columns = d; /* constants in each copy of this loop */
    members.points.is_float32 = is_float32;
    const int32_t *labels = cells->labels;
    const void **first_rows = cells->first_rows + chunk * cells->k;
    double *all_sums = cells->sums + chunk * cells->k * (d + 1);
    int ahead = fc_rows_ahead(&members);
    for (int i = 0; i < count; i++) {
        if (d > 4 && i + ahead < count)
            fc_prefetch_member(&members, positions[i + ahead]);
        int32_t label = labels[positions[i]];
        const void *row = fc_member(&members, positions[i]);
        if (!first_rows[label])
            first_rows[label] = row;
        const void *first = first_rows[label];
        double weight = fc_member_weight(&members, positions[i]);
        double *sums = all_sums + label * (d + 1);
        int64_t column = 0;
        for (; column + VD_LANES <= d; column += VD_LANES) {
            vd apart =
                vd_sub(load_cells(row, column, is_float32), load_cells(first, column, is_float32));
            vd_store(sums + column, vd_add(vd_load(sums + column), vd_mul(apart, vd_set(weight))));
        }
        for (int rest = 0; rest < d % VD_LANES; rest++, column++)
            sums[column] +=
                (fc_cell(row, column, is_float32) - fc_cell(first, column, is_float32)) * weight;
        sums[d] += weight;
    }
}

FC_INLINE void add_rows_of_type(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                                int count, bool is_float32) {
    int64_t d = cells->members->points.n_columns;
    if (d == 2)
        add_rows(cells, chunk, positions, count, 2, is_float32);
    else if (d == 3)
        add_rows(cells, chunk, positions, count, 3, is_float32);
    else
        add_rows(cells, chunk, positions, count, d, is_float32);
}

void FC_SIMD(fc_add_to_cells)(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                              int count) {
    if (cells->members->points.is_float32)
        add_rows_of_type(cells, chunk, positions, count, true);
    else
        add_rows_of_type(cells, chunk, positions, count, false);
}
