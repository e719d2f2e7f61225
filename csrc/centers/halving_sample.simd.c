/* Lays out the sample that halving.simd.c cuts. Sums run in fixed lanes and nothing is fused, so
 * every level gives the same bits. */
#include "centers/halving.h"

#include "simd/loads.h"

enum { PARTS = 16, BLOCK = FC_CUT_BLOCK };
#define SCALE_LEEWAY 256

/* Returns the greatest size of a value before scaling. */
FC_INLINE double pack_as(fc_cuts *cuts, const fc_members *members, const int32_t *positions,
                         const fc_centers *mean, double scale, fc_storage storage) {
    const int64_t d = cuts->n_columns;
    const double *anchor = mean->anchors, *offset = mean->offsets;
    float *restrict own_mean = memset(cuts->mean, 0, (size_t)d * sizeof *own_mean);
    vd reaches = vd_zero();
    double reach = 0;
    for (int64_t i = 0; i < cuts->count && !fc_cuts_must_stop(cuts, i, 1); i++) {
        const void *row = fc_member(members, positions[i]);
        float *values = cuts->values + cuts->rows[i].begin;
        int64_t column = 0;
        for (; column + VD_LANES <= d; column += VD_LANES) {
            const vd apart =
                vd_sub(vd_sub(vd_load_cells(row, column, storage), vd_load(anchor + column)),
                       vd_load(offset + column));
            reaches = vd_max(reaches, vd_abs(apart));
            vd_store_floats(values + column, vd_mul(apart, vd_set(scale)));
        }
        for (int rest = 0; rest < d % VD_LANES; rest++, column++) {
            const double apart = (fc_cell(row, column, storage) - anchor[column]) - offset[column];
            reach = FC_MAX(reach, fabs(apart));
            values[column] = (float)(apart * scale);
        }
        const float weight = (float)cuts->rows[i].weight;
        for (column = 0; column < d; column++)
            own_mean[column] += weight * values[column];
        if (d % 2)
            values[d] = 0;
    }
    return vd_greatest(vd_max(reaches, vd_set(reach)));
}

/* The mean is about as far from its anchor as the rows are from it, so one pass mostly does. */
double FC_SIMD(fc_pack_sample)(fc_cuts *cuts, const fc_members *members, const int32_t *positions,
                               const fc_centers *mean) {
    double reach = 0, scale;
    for (int64_t column = 0; column < cuts->n_columns; column++)
        reach = FC_MAX(reach, fabs(mean->offsets[column]));
    do {
        scale = fc_unit_scale(reach);
#define PACK(storage) pack_as(cuts, members, positions, mean, scale, storage)
        reach = FC_FOR_STORAGE(members->points.storage, PACK);
    } while (fc_run_status(cuts->run) == FC_OK && (fc_unit_scale(reach) > scale * SCALE_LEEWAY ||
                                                   fc_unit_scale(reach) < scale / SCALE_LEEWAY));
    return scale;
}

/* products[r][s], from s = r on. */
static void multiply_block(const float *const *rows, int64_t d, float products[BLOCK][BLOCK]) {
    float parts[BLOCK][BLOCK][PARTS];
    const int64_t whole = d - d % PARTS;
    for (int lane = 0; whole && lane < PARTS; lane += VF_LANES) {
        vf sums[BLOCK][BLOCK];
        FC_UNROLL for (int r = 0; r < BLOCK; r++) {
            FC_UNROLL for (int s = r; s < BLOCK; s++) sums[r][s] = vf_zero();
        }
        for (int64_t column = lane; column < whole; column += PARTS)
            FC_UNROLL for (int r = 0; r < BLOCK; r++) {
                FC_UNROLL for (int s = r; s < BLOCK; s++) sums[r][s] = vf_add(
                    sums[r][s], vf_mul(vf_load(rows[r] + column), vf_load(rows[s] + column)));
            }
        FC_UNROLL for (int r = 0; r < BLOCK; r++) {
            FC_UNROLL for (int s = r; s < BLOCK; s++) vf_store(parts[r][s] + lane, sums[r][s]);
        }
    }
    FC_UNROLL for (int r = 0; r < BLOCK; r++) {
        FC_UNROLL for (int s = r; s < BLOCK; s++) {
            float sum = 0;
            for (int part = 0; whole && part < PARTS; part++)
                sum += parts[r][s][part];
            products[r][s] = sum;
        }
    }
    for (int64_t column = whole; column < d; column++)
        FC_UNROLL for (int r = 0; r < BLOCK; r++) {
            FC_UNROLL for (int s = r; s < BLOCK; s++) products[r][s] +=
                rows[r][column] * rows[s][column];
        }
}

static void center_dense(fc_cuts *cuts) {
    const int64_t d = cuts->n_columns;
    const float *restrict mean = cuts->mean;
    for (int64_t first = 0; first < cuts->count; first += BLOCK) {
        const int count = (int)FC_MIN(cuts->count - first, BLOCK);
        if (fc_cuts_must_stop(cuts, first, count))
            return;
        fc_sampled_row *rows = cuts->rows + first;
        const float *lines[BLOCK];
        float products[BLOCK][BLOCK];
        for (int r = 0; r < BLOCK; r++)
            lines[r] = cuts->values + rows[FC_MIN(r, count - 1)].begin;
        for (int r = 0; r < count; r++)
            for (int64_t column = 0; column < d; column++)
                cuts->values[rows[r].begin + column] -= mean[column];
        multiply_block(lines, d, products);
        for (int r = 0; r < count; r++) {
            rows[r].square = products[r][r];
            for (int s = r + 1; s < BLOCK; s++)
                rows[r].with_later[s - 1] = products[r][s];
        }
    }
}

static void center_sparse(fc_cuts *cuts) {
    fc_sampled_row *const end = cuts->rows + cuts->count;
    double of_mean = 0;
    for (fc_sampled_row *row = cuts->rows; row < end; row++)
        for (int64_t at = row->begin; at < row->end; at++)
            cuts->mean[cuts->columns[at]] += (float)row->weight * cuts->values[at];
    for (fc_sampled_row *row = cuts->rows; row < end; row++) {
        double square = 0, along = 0;
        for (int64_t at = row->begin; at < row->end; at++) {
            square += (double)cuts->values[at] * cuts->values[at];
            along += (double)cuts->values[at] * cuts->mean[cuts->columns[at]];
        }
        row->square = square, row->along = along;
        of_mean += row->weight * along;
    }
    for (fc_sampled_row *row = cuts->rows; row < end; row++) {
        row->square = FC_MAX(row->square - 2 * row->along + of_mean, 0);
        row->along -= of_mean;
    }
    cuts->of_mean = of_mean;
}

void FC_SIMD(fc_center_sample)(fc_cuts *cuts) {
    (cuts->columns ? center_sparse : center_dense)(cuts);
}
