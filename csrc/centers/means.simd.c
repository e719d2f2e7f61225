/* Sums of rows by cluster. Each column has a lane of its own, so all levels give the same bits. */
#include "centers/means.h"

#include "simd/loads.h"
#include "simd/vec.h"

FC_INLINE void change_cells(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                            int count, int64_t d, fc_storage storage, bool leaving) {
    fc_members members = *cells->members;
    members.points.n_columns = d; /* constants in each copy of this loop */
    members.points.storage = storage;
    const int32_t *labels = leaving ? cells->summed_labels : cells->labels;
    fc_cell_head *heads = cells->heads + chunk * cells->stride;
    double *all_sums = cells->sums + chunk * cells->stride * d;
    int ahead = fc_rows_ahead(&members);
    for (int i = 0; d > 4 && i < FC_MIN(ahead, count); i++)
        fc_prefetch_member(&members, positions[i]);
    for (int i = 0; i < count; i++) {
        if (d > 4 && i + ahead < count)
            fc_prefetch_member(&members, positions[i + ahead]);
        fc_cell_head *head = &heads[labels[positions[i]]];
        double *sums = all_sums + labels[positions[i]] * d;
        const void *row = fc_member(&members, positions[i]);
        if (!head->first_row)
            head->first_row = row;
        const void *first = head->first_row;
        double weight = (leaving ? -1 : 1) * fc_member_weight(&members, positions[i]), size = 0;
        vd sizes = vd_zero();
        int64_t column = 0;
        for (; column + VD_LANES <= d; column += VD_LANES) {
            vd apart =
                vd_sub(vd_load_cells(row, column, storage), vd_load_cells(first, column, storage));
            vd_store(sums + column, vd_add(vd_load(sums + column), vd_mul(apart, vd_set(weight))));
            sizes = vd_max(sizes, vd_abs(apart));
        }
        for (int rest = 0; rest < d % VD_LANES; rest++, column++) {
            double apart = fc_cell(row, column, storage) - fc_cell(first, column, storage);
            sums[column] += apart * weight;
            size = FC_MAX(size, fabs(apart));
        }
        head->weight += weight;
        if (leaving) {
            head->lost_weight -= weight;
            head->lost_size -= weight * vd_greatest(vd_max(sizes, vd_set(size)));
        }
    }
}

FC_INLINE void add_rows(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                        int count, fc_storage storage) {
    int64_t d = cells->members->points.n_columns;
    if (d == 2)
        change_cells(cells, chunk, positions, count, 2, storage, false);
    else if (d == 3)
        change_cells(cells, chunk, positions, count, 3, storage, false);
    else
        change_cells(cells, chunk, positions, count, d, storage, false);
}

void FC_SIMD(fc_add_to_cells)(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                              int count) {
#define ADD(storage) add_rows(cells, chunk, positions, count, storage)
    FC_FOR_STORAGE(cells->members->points.storage, ADD);
}

void FC_SIMD(fc_take_from_cells)(const fc_cell_sums *cells, int64_t chunk, const int32_t *positions,
                                 int count) {
    const fc_points *points = &cells->members->points;
    change_cells(cells, chunk, positions, count, points->n_columns, points->storage, true);
}
