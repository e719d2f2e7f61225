/* The passes of seeding. The float32 filter finds the rows that a candidate may improve, and those
 * get the distance of record. Each trial has a lane, so its gain adds up in row order. */
#include "centers/seeding.h"

#include "centers/filter_tile.h"
#include "centers/record.h"

#define ROWS_AT_ONCE 4

FC_INLINE int rows_in_block(const fc_seeding *state, int64_t block) {
    return (int)FC_MIN(state->members->count - block * FC_SEEDING_BLOCK, FC_SEEDING_BLOCK);
}

FC_INLINE void screen_pool(const fc_seeding *state, int64_t block, int worker, bool manhattan) {
    static const double zeros[VF_LANES] = {0};
    const fc_filter *filter = &state->filter;
    const fc_members *members = state->members;
    float *tile = filter->tiles + worker * filter->tile_size;
    uint32_t (*hopeful)[FC_SEEDING_WORDS] = state->blocks[block].hopeful;
    vd rounding_up = vd_set(filter->scale * (manhattan ? 1 : filter->scale) * (1 + 0x1p-22));
    int64_t begin = block * FC_SEEDING_BLOCK;
    int count = rows_in_block(state, block);
    int32_t positions[FC_SEEDING_BLOCK];
    for (int i = 0; i < FC_SEEDING_BLOCK; i++)
        positions[i] = (int32_t)(begin + FC_MIN(i, count));

    for (int at = 0; at < count; at += TILE_ROWS) {
        vf norms[TILE_VECTORS], limits[TILE_VECTORS];
        pack_tile(filter, members, positions + at, FC_MIN(count - at, TILE_ROWS), manhattan, tile,
                  norms);
        uint32_t out_of_range = 0;
        for (int v = 0; v < TILE_VECTORS; v++) {
            const double *errors = state->errors + begin + at + v * VF_LANES;
            limits[v] =
                vf_sub(vf_load_narrowed(errors, zeros, rounding_up), own_terms(filter, norms[v]));
            out_of_range |= vf_bits(vf_le(vf_set(FC_FILTER_LARGEST_NORM), norms[v]))
                            << v * VF_LANES;
        }
        lookahead next = look_ahead(filter, members, positions + at, count - at);
        for (int first = 0; first < filter->count; first += BLOCK_CENTERS) {
            fetch_some(&next, members);
            vf scores[BLOCK_CENTERS][TILE_VECTORS];
            score_block(filter, tile, members->points.n_columns, first, manhattan, scores);
            FC_UNROLL
            for (int c = 0; c < BLOCK_CENTERS; c++) {
                uint32_t bits = out_of_range | vf_bits(vf_le(scores[c][0], limits[0])) |
                                vf_bits(vf_le(scores[c][1], limits[1])) << VF_LANES;
                uint32_t *word = &hopeful[first + c][at / 32];
                *word = TILE_ROWS < 32 && at % 32 ? *word | bits << at % 32 : bits;
            }
        }
    }
}

void FC_SIMD(fc_screen_pool)(const fc_seeding *state, int64_t block, int worker) {
    if (state->pool.manhattan)
        screen_pool(state, block, worker, true);
    else
        screen_pool(state, block, worker, false);
}

/* The rows that any of these candidates may improve. */
static int list_hopeful(const fc_seeding *state, int64_t block, const int *places, int n_places,
                        int32_t *positions) {
    int n_rows = rows_in_block(state, block), count = 0;
    uint32_t any[FC_SEEDING_WORDS];
    memset(any, state->filter.usable ? 0 : 0xff, sizeof any);
    for (int i = 0; state->filter.usable && i < n_places; i++)
        for (int word = 0; word < FC_SEEDING_WORDS; word++)
            any[word] |= state->blocks[block].hopeful[places[i]][word];
    for (int at = 0; at < n_rows; at += 64) {
        uint64_t bits = any[at / 32] | (uint64_t)any[at / 32 + 1] << 32;
        if (n_rows - at < 64)
            bits &= ((uint64_t)1 << (n_rows - at)) - 1;
        for (; bits; bits &= bits - 1)
            positions[count++] = (int32_t)(block * FC_SEEDING_BLOCK + at + fc_lowest_bit(bits));
    }
    return count;
}

/* Fetches the rows that are some way ahead of `at`, and at the start all up to there. */
FC_INLINE void fetch_ahead(const fc_seeding *state, const int32_t *positions, int count, int at,
                           int ahead) {
    for (int i = at ? at + ahead : 0; i < FC_MIN(at + ahead + ROWS_AT_ONCE, count); i++) {
        fc_prefetch_member(state->members, positions[i]);
        FC_PREFETCH(state->errors + positions[i]);
    }
}

/* The errors of ROWS_AT_ONCE rows (repeating the last) against the trials from `trial` on. */
FC_INLINE void measure_as(const fc_seeding *state, const int32_t *positions, int count, int trial,
                          fc_storage storage, bool manhattan, vd *sums) {
    const fc_members *members = state->members;
    const void *rows[ROWS_AT_ONCE];
    FC_UNROLL
    for (int r = 0; r < ROWS_AT_ONCE; r++) {
        rows[r] = fc_member(members, positions[FC_MIN(r, count - 1)]);
        sums[r] = vd_zero();
    }
    for (int64_t column = 0; column < members->points.n_columns; column++) {
        vd trials = vd_load(state->by_column + column * FC_MOST_TRIALS + trial);
        FC_UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            vd apart = vd_sub(vd_set(fc_cell(rows[r], column, storage)), trials);
            sums[r] = vd_add(sums[r], manhattan ? vd_abs(apart) : vd_mul(apart, apart));
        }
    }
}

FC_INLINE void measure(const fc_seeding *state, const int32_t *positions, int count, int trial,
                       vd *sums) {
    fc_storage storage = state->members->points.storage;
    if (state->pool.manhattan)
        measure_as(state, positions, count, trial, storage, true, sums);
    else
#define MEASURE(storage) measure_as(state, positions, count, trial, storage, false, sums)
        FC_FOR_STORAGE(storage, MEASURE);
}

/* Enough of a wide row for the processor to go on by itself. */
FC_INLINE void fetch_start(const fc_members *members, int32_t position) {
    for (int at = 0; at < FC_MIN(fc_member_bytes(members), 512); at += 64)
        FC_PREFETCH((const char *)fc_member(members, position) + at);
}

FC_INLINE double wide_error(const fc_seeding *state, int32_t position, int place) {
    const double *candidate = state->pool.anchors + place * state->members->points.n_columns;
    return member_error(state->members, position, candidate, NULL, state->pool.manhattan);
}

/* Wide rows meet only the trials that may improve them. */
static void measure_wide_gains(const fc_seeding *state, fc_seeding_block *block,
                               const int32_t *positions, int count) {
    memset(block->gains, 0, sizeof block->gains);
    for (int i = 0; i < count; i++) {
        int32_t row = positions[i], at = row % FC_SEEDING_BLOCK;
        fetch_start(state->members, positions[FC_MIN(i + ROWS_AT_ONCE, count - 1)]);
        for (int trial = 0; trial < state->n_trials; trial++) {
            int place = state->trials[trial];
            if (state->filter.usable && !(block->hopeful[place][at / 32] >> at % 32 & 1))
                continue;
            double drop = state->errors[row] - wide_error(state, row, place);
            block->gains[trial] += FC_MAX(drop, 0) * fc_member_weight(state->members, row);
        }
    }
}

void FC_SIMD(fc_measure_gains)(const fc_seeding *state, int64_t block, int worker) {
    (void)worker;
    int32_t positions[FC_SEEDING_BLOCK];
    int ahead = fc_rows_ahead(state->members);
    int count = list_hopeful(state, block, state->trials, state->n_trials, positions);
    if (state->members->points.n_columns >= FC_WIDE) {
        measure_wide_gains(state, &state->blocks[block], positions, count);
        return;
    }
    for (int trial = 0; trial < state->n_trials; trial += VD_LANES) {
        vd gains = vd_zero();
        for (int at = 0; at < count; at += ROWS_AT_ONCE) {
            vd sums[ROWS_AT_ONCE];
            fetch_ahead(state, positions, count, at, ahead);
            measure(state, positions + at, count - at, trial, sums);
            FC_UNROLL
            for (int r = 0; r < ROWS_AT_ONCE; r++) {
                if (at + r >= count)
                    break;
                int32_t row = positions[at + r];
                vd drop = vd_max(vd_sub(vd_set(state->errors[row]), sums[r]), vd_zero());
                gains = vd_add(gains, vd_mul(drop, vd_set(fc_member_weight(state->members, row))));
            }
        }
        vd_store(state->blocks[block].gains + trial, gains);
    }
}

void FC_SIMD(fc_accept_winner)(const fc_seeding *state, int64_t block, int worker) {
    (void)worker;
    int32_t positions[FC_SEEDING_BLOCK];
    int ahead = fc_rows_ahead(state->members);
    int count = list_hopeful(state, block, state->trials + state->winner, 1, positions);
    if (state->members->points.n_columns >= FC_WIDE) {
        for (int i = 0; i < count; i++) {
            fetch_start(state->members, positions[FC_MIN(i + ROWS_AT_ONCE, count - 1)]);
            double error = wide_error(state, positions[i], state->trials[state->winner]);
            state->errors[positions[i]] = FC_MIN(state->errors[positions[i]], error);
        }
        return;
    }
    for (int at = 0; at < count; at += ROWS_AT_ONCE) {
        vd sums[ROWS_AT_ONCE];
        fetch_ahead(state, positions, count, at, ahead);
        measure(state, positions + at, count - at, state->winner, sums);
        FC_UNROLL
        for (int r = 0; r < ROWS_AT_ONCE; r++) {
            double lanes[VD_LANES], *error = &state->errors[positions[FC_MIN(at + r, count - 1)]];
            vd_store(lanes, sums[r]);
            *error = FC_MIN(*error, lanes[0]);
        }
    }
}
