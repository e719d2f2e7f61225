/* One round of seeding. The float32 filter finds the rows that a candidate may improve, and those
 * get the distance of record. Each candidate has a lane, so its gain adds up in row order. */
#include "centers/seeding.h"

#include "centers/filter_tile.h"

#define ROWS_AT_ONCE 4
#define PARTIAL_SUMS 8

static int list_rows(const fc_seeding *state, int64_t block, int32_t *positions) {
    int64_t begin = block * FC_SEEDING_BLOCK;
    int count = (int)FC_MIN(state->members->count - begin, FC_SEEDING_BLOCK);
    for (int i = 0; i < count; i++)
        positions[i] = (int32_t)(begin + i);
    return count;
}

/* Keeps, of a whole block's positions, those that some candidate may be nearer to. */
static int keep_hopeful(const fc_seeding *state, int32_t *positions, int count, float *tile) {
    static const double zeros[VF_LANES] = {0};
    const fc_filter *filter = &state->filter;
    const fc_members *members = state->members;
    vd rounding_up = vd_set(filter->scale * filter->scale * (1 + 0x1p-22));
    int64_t begin = positions[0];
    int kept = 0;
    for (int at = 0; at < count; at += TILE_ROWS) {
        int here = FC_MIN(count - at, TILE_ROWS);
        vf norms[TILE_VECTORS], least[TILE_VECTORS] = {vf_set(INFINITY), vf_set(INFINITY)};
        pack_tile(filter, members, positions + at, here, tile, norms);
        for (int first = 0; first < filter->count; first += BLOCK_CENTERS) {
            vf scores[BLOCK_CENTERS][TILE_VECTORS];
            score_block(filter, tile, members->points.n_columns, first, scores);
            FC_UNROLL
            for (int c = 0; c < BLOCK_CENTERS; c++)
                for (int v = 0; v < TILE_VECTORS; v++)
                    least[v] = vf_min(least[v], scores[c][v]);
        }
        uint64_t hopeful = ((uint64_t)1 << here) - 1;
        for (int v = 0; v < TILE_VECTORS; v++) {
            vf error =
                vf_load_narrowed(state->errors + begin + at + v * VF_LANES, zeros, rounding_up);
            vf lower = vf_fma(norms[v], vf_set(1 - filter->error), least[v]);
            vf_mask in_range = vf_lt(norms[v], vf_set(FC_FILTER_LARGEST_NORM));
            hopeful &= ~((uint64_t)vf_bits(vf_both(in_range, vf_lt(error, lower))) << v * VF_LANES);
        }
        for (; hopeful; hopeful &= hopeful - 1)
            positions[kept++] = (int32_t)(begin + at + fc_lowest_bit(hopeful));
    }
    return kept;
}

/* The errors of ROWS_AT_ONCE rows (repeating the last) against the candidates from `trial` on. */
FC_INLINE void measure_as(const fc_seeding *state, const int32_t *positions, int count, int trial,
                          bool is_float32, bool manhattan, vd *sums) {
    const void *rows[ROWS_AT_ONCE];
    FC_UNROLL
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        rows[r] = fc_member(state->members, positions[FC_MIN(r, count - 1)]);
        sums[r] = vd_zero();
    }
    for (int64_t column = 0; column < state->members->points.n_columns; column++) {
        vd candidates = vd_load(state->by_column + column * FC_MOST_TRIALS + trial);
        FC_UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            vd apart = vd_sub(vd_set(fc_cell(rows[r], column, is_float32)), candidates);
            sums[r] = vd_add(sums[r], manhattan ? vd_abs(apart) : vd_mul(apart, apart));
        }
    }
}

FC_INLINE void measure(const fc_seeding *state, const int32_t *positions, int count, int trial,
                       vd *sums) {
    bool is_float32 = state->members->points.is_float32;
    if (state->candidates.manhattan)
        measure_as(state, positions, count, trial, is_float32, true, sums);
    else if (is_float32)
        measure_as(state, positions, count, trial, true, false, sums);
    else
        measure_as(state, positions, count, trial, false, false, sums);
}

void FC_SIMD(fc_try_candidates)(const fc_seeding *state, int64_t block, int worker) {
    fc_seeding_block *out = state->blocks + block;
    int32_t positions[FC_SEEDING_BLOCK];
    int count = list_rows(state, block, positions);
    if (state->filter.usable)
        count = keep_hopeful(state, positions, count,
                             state->filter.tiles + worker * state->filter.tile_size);
    out->n_improvements = count;
    for (int i = 0; i < count; i++)
        out->improvements[i] = (fc_improvement){(uint16_t)(positions[i] % FC_SEEDING_BLOCK), 0};

    for (int trial = 0; trial < state->candidates.count; trial += VD_LANES) {
        vd gains = vd_zero();
        for (int at = 0; at < count; at += ROWS_AT_ONCE) {
            vd sums[ROWS_AT_ONCE];
            measure(state, positions + at, count - at, trial, sums);
            FC_UNROLL
            for (int r = 0; r < ROWS_AT_ONCE; r++) {
                if (at + r >= count)
                    break;
                int32_t row = positions[at + r];
                vd drop = vd_max(vd_sub(vd_set(state->errors[row]), sums[r]), vd_zero());
                gains = vd_add(gains, vd_mul(drop, vd_set(fc_member_weight(state->members, row))));
                out->improvements[at + r].trials |=
                    (uint16_t)(vd_bits(vd_lt(vd_zero(), drop)) << trial);
            }
        }
        vd_store(out->gains + trial, gains);
    }
}

static double sum_potential(const fc_seeding *state, int64_t block) {
    int64_t begin = block * FC_SEEDING_BLOCK;
    const double *errors = state->errors + begin, *weights = state->members->weights;
    double sums[PARTIAL_SUMS] = {0}, total = 0;
    if (weights)
        for (int64_t i = 0; i < FC_MIN(state->members->count - begin, FC_SEEDING_BLOCK); i++)
            sums[i % PARTIAL_SUMS] += weights[begin + i] * errors[i];
    else
        for (int i = 0; i < FC_SEEDING_BLOCK; i += PARTIAL_SUMS)
            for (int lane = 0; lane < PARTIAL_SUMS; lane += VD_LANES)
                vd_store(sums + lane, vd_add(vd_load(sums + lane), vd_load(errors + i + lane)));
    for (int lane = 0; lane < PARTIAL_SUMS; lane++)
        total += sums[lane];
    return total;
}

void FC_SIMD(fc_accept_winner)(const fc_seeding *state, int64_t block, bool first) {
    fc_seeding_block *out = state->blocks + block;
    int32_t positions[FC_SEEDING_BLOCK];
    int count = first ? list_rows(state, block, positions) : 0;
    for (int i = 0; !first && i < out->n_improvements; i++) {
        positions[count] = (int32_t)(block * FC_SEEDING_BLOCK + out->improvements[i].row);
        count += out->improvements[i].trials >> state->winner & 1;
    }
    for (int i = 0; !first && i < count; i++)
        fc_prefetch_member(state->members, positions[i]);
    for (int at = 0; at < count; at += ROWS_AT_ONCE) {
        vd sums[ROWS_AT_ONCE];
        measure(state, positions + at, count - at, state->winner, sums);
        FC_UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            double lanes[VD_LANES];
            vd_store(lanes, sums[r]);
            state->errors[positions[FC_MIN(at + r, count - 1)]] = lanes[0];
        }
    }
    if (count)
        out->potential = sum_potential(state, block);
}
