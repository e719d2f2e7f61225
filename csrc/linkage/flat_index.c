/* Cuts sites into the blocks of the flat index, in O(n log n + n d). See flat_index.h. */
#include "linkage/flat_index.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK = FC_FLAT_BLOCK,
    SAMPLED = 8,
    BINS = 256,
    FEW_BLOCKS = 8,
    CUT_COLUMNS = 64,
    WHOLE_COLUMNS = 6
};
#define MOST_WEIGHT_RATIO 0x1p24

static int64_t widest_column(const fc_flat_index *x, const int32_t *sites, int64_t count) {
    const int64_t d = x->sites->n_columns, n_tried = FC_MIN(d, CUT_COLUMNS);
    float spreads[CUT_COLUMNS] = {0};
    for (int64_t i = 0; i < SAMPLED; i++) {
        const int64_t at = i * (count / 2) / SAMPLED;
        const float *a = x->positions + sites[at] * d,
                    *b = x->positions + sites[count - 1 - at] * d;
        for (int64_t c = 0; c < n_tried; c++)
            spreads[c] += fabsf(a[c] - b[c]);
    }
    int64_t widest = 0;
    for (int64_t c = 1; c < n_tried; c++)
        widest = spreads[c] > spreads[widest] ? c : widest;
    return widest;
}

/* Moves the least `rank` of distinct keys to the front. No branch depends on a comparison. */
static void select_least(uint64_t *keys, int64_t count, int64_t rank) {
    while (rank > 0 && rank < count) {
        const uint64_t a = keys[0], b = keys[count / 2], c = keys[count - 1];
        const uint64_t pivot =
            count == 2 ? FC_MAX(a, b) : FC_MAX(FC_MIN(a, b), FC_MIN(FC_MAX(a, b), c));
        int64_t n_less = 0;
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = keys[i];
            keys[i] = keys[n_less], keys[n_less] = key;
            n_less += key < pivot;
        }
        if (rank <= n_less)
            count = n_less;
        else
            keys += n_less, count -= n_less, rank -= n_less;
    }
}

FC_INLINE uint64_t key_of(float value, int32_t site) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits ^= (0u - (bits >> 31)) | 0x80000000u;
    return (uint64_t)bits << 32 | (uint32_t)site;
}

static void read_sites(const uint64_t *keys, int64_t count, int32_t *sites) {
    for (int64_t i = 0; i < count; i++)
        sites[i] = (int32_t)(keys[i] & INT32_MAX);
}

/* The recursion is log2(n) deep. */
static void cut_in_halves(const fc_flat_index *x, int32_t *sites, int64_t count) {
    if (count <= BLOCK)
        return;
    const int64_t d = x->sites->n_columns, half = fc_ceil_div(count, 2 * BLOCK) * BLOCK;
    const float *column = x->positions + widest_column(x, sites, count);
    for (int64_t i = 0; i < count; i++)
        x->keys[i] = key_of(column[sites[i] * d], sites[i]);
    select_least(x->keys, count, half);
    read_sites(x->keys, count, sites);
    cut_in_halves(x, sites, half);
    cut_in_halves(x, sites + half, count - half);
}

/* Orders sites of a plane along a column, but for the order within each run of `step`. A counting
 * sort leaves only a few to select among where two runs meet. */
static void cut_in_runs(const fc_flat_index *x, int32_t *sites, int64_t count, int64_t column,
                        int64_t step) {
    float *values = x->scores, low = INFINITY, high = -INFINITY;
    int32_t ends[BINS + 1] = {0};
    for (int64_t i = 0; i < count; i++) {
        values[i] = x->positions[2 * sites[i] + column];
        low = FC_MIN(low, values[i]), high = FC_MAX(high, values[i]);
    }
    const float scale = (BINS - 1) / FC_MAX(high - low, 1e-30f);
    for (int64_t i = 0; i < count; i++)
        ends[(int)((values[i] - low) * scale) + 1]++;
    for (int bin = 0; bin < BINS; bin++)
        ends[bin + 1] += ends[bin];
    for (int64_t i = 0; i < count; i++)
        x->keys[ends[(int)((values[i] - low) * scale)]++] = key_of(values[i], sites[i]);
    for (int64_t rank = step, bin = 0; rank < count; rank += step) {
        while (ends[bin] <= rank)
            bin++;
        const int64_t start = FC_MAX(bin ? ends[bin - 1] : 0, rank - step);
        select_least(x->keys + start, ends[bin] - start, rank - start);
    }
    read_sites(x->keys, count, sites);
}

/* In a plane, two sorts do as well as all the halvings. */
static void cut_in_strips(const fc_flat_index *x) {
    const int64_t count = x->n_live, step = BLOCK * (int64_t)sqrt((double)x->n_blocks);
    const int64_t along = widest_column(x, x->site_at, count);
    cut_in_runs(x, x->site_at, count, along, step);
    for (int64_t first = 0; first < count; first += step)
        cut_in_runs(x, x->site_at + first, FC_MIN(step, count - first), 1 - along, BLOCK);
}

static void enclose(const fc_flat_index *x, int64_t block) {
    const int64_t d = x->sites->n_columns, end = FC_MIN((block + 1) * BLOCK, x->n_live);
    float *restrict low = x->scores, *restrict high = low + d, *box = fc_flat_box(x, block);
    for (int64_t c = 0; c < d; c++)
        low[c] = INFINITY, high[c] = -INFINITY;
    for (int64_t slot = block * BLOCK; slot < end; slot++) {
        const float *position = x->positions + x->site_at[slot] * d;
        for (int64_t c = 0; c < d; c++)
            low[c] = FC_MIN(low[c], position[c]), high[c] = FC_MAX(high[c], position[c]);
    }
    for (int64_t c = 0; c < d; c++, box += 2 * BLOCK)
        box[0] = low[c], box[BLOCK] = high[c];
}

static void cut_blocks(fc_flat_index *x) {
    x->n_live = 0;
    for (int32_t site = 0; site < x->sites->count; site++) {
        x->site_at[x->n_live] = site;
        x->n_live += x->sites->owners[site] >= 0;
    }
    x->n_cut = x->n_live;
    x->n_blocks = fc_ceil_div(x->n_live, BLOCK);
    if (x->sites->n_columns == 2 && x->n_blocks > FEW_BLOCKS)
        cut_in_strips(x);
    else
        cut_in_halves(x, x->site_at, x->n_live);
    for (int64_t block = 0; block < x->n_blocks; block++)
        enclose(x, block);
}

void fc_flat_cut_if_sparse(const fc_run *run, fc_flat_index *x) {
    if (!x->sites || x->n_blocks <= 2 || 2 * x->n_live > x->n_cut)
        return;
    cut_blocks(x);
    FC_KERNEL(run->dots_isa, fc_flat_fill)(x);
}

/* Whether more than a few blocks are narrower than this, plus this share of their distance from
 * the origin. Rounding would then leave their sites in doubt. One far site widens a box, so the gap
 * between two others counts too. */
static bool has_tight_blocks(const fc_flat_index *x, float least, float share) {
    enum { GAPS_IN_WIDTH = 16 }; /* at most, but for chance */
    const int64_t d = x->sites->n_columns;
    int64_t n_tight = 0;
    for (int64_t block = 0; block < x->n_live / BLOCK; block++) {
        const float *box = fc_flat_box(x, block);
        const float *a = x->positions + x->site_at[block * BLOCK + 2] * d;
        const float *b = x->positions + x->site_at[block * BLOCK + BLOCK - 3] * d;
        float width = 0, gap = 0, size = 0;
        for (int64_t c = 0; c < d; c++, box += 2 * BLOCK) {
            width += (box[BLOCK] - box[0]) * (box[BLOCK] - box[0]), size += a[c] * a[c];
            gap += (a[c] - b[c]) * (a[c] - b[c]);
        }
        n_tight +=
            sqrtf(FC_MIN(width, GAPS_IN_WIDTH * GAPS_IN_WIDTH * gap)) < least + share * sqrtf(size);
    }
    return 16 * n_tight > x->n_blocks;
}

/* The origin is a median of three sites, which one far row can't move. */
static bool set_frame(fc_flat_index *x) {
    const fc_sites *s = x->sites;
    const int64_t n = s->count, d = s->n_columns;
    double extent = 0, lightest = INFINITY;
    for (int64_t c = 0; c < d; c++) {
        const double *column = s->anchors + c;
        const double a = column[n / 4 * d], b = column[n / 2 * d], other = column[3 * n / 4 * d];
        x->origin[c] = FC_MAX(FC_MIN(a, b), FC_MIN(FC_MAX(a, b), other));
    }
    for (int64_t site = 0; site < n; site++) {
        double size = 0;
        for (int64_t c = 0; c < d; c++)
            size += (s->anchors[site * d + c] - x->origin[c]) *
                    (s->anchors[site * d + c] - x->origin[c]);
        extent = FC_MAX(extent, size);
        x->heaviest = FC_MAX(x->heaviest, s->weights[site]);
        lightest = FC_MIN(lightest, s->weights[site]);
    }
    x->scale = FC_FLAT_RADIUS / sqrt(FC_MAX(extent, 1e-200));
    /* Far beyond these, costs could underflow and tie where their scores don't. */
    return extent > 1e-200 && extent < 1e300 &&
           (!x->ward || (lightest > 1e-50 && x->heaviest <= MOST_WEIGHT_RATIO * lightest));
}

fc_status fc_flat_open(fc_run *run, fc_flat_index *x, const fc_sites *sites, bool ward) {
    const int64_t n = sites->count, d = sites->n_columns, n_slots = fc_round_up(n + 1, BLOCK);
    const int64_t n_boxes = fc_round_up(n_slots / BLOCK, BLOCK);
    *x = (fc_flat_index){sites, ward, .most_slots = n_slots};
    FC_NEW(run, x->origin, d);
    if (!set_frame(x)) {
        fc_flat_close(run, x);
        return FC_OK;
    }
    FC_NEW(run, x->positions, n * d);
    FC_NEW(run, x->squares, n_slots);
    FC_NEW_ZEROED(run, x->columns, n_slots * d);
    FC_NEW_ZEROED(run, x->boxes, 2 * n_boxes * d);
    FC_NEW_ZEROED(run, x->tags, n_slots);
    FC_NEW_ZEROED(run, x->lightness, n_slots);
    FC_NEW_ZEROED(run, x->lightest, n_boxes);
    FC_NEW(run, x->slots, n);
    FC_NEW(run, x->site_at, n_slots);
    FC_NEW(run, x->keys, n);
    FC_NEW(run, x->scores, fc_workers(run) * fc_flat_scratch_size(x));
    FC_NEW(run, x->contenders, fc_workers(run) * fc_flat_scratch_size(x));
    for (int32_t site = 0; site < n; site++)
        fc_flat_locate(x, site, d);
    cut_blocks(x);
    if (has_tight_blocks(x, 0x1p-20f, 0x1p-12f)) {
        fc_flat_close(run, x);
        return FC_OK;
    }
    if (d >= WHOLE_COLUMNS && !has_tight_blocks(x, 64 * fc_flat_doubt(d), 0x1p-6f))
        FC_NEW_ZEROED(run, x->wholes, n * fc_round_up(d, 2));
    FC_KERNEL(run->dots_isa, fc_flat_fill)(x);
    return fc_check(run);
}

void fc_flat_close(fc_run *run, fc_flat_index *x) {
    FC_FREE_ALL(run, x->origin, x->positions, x->wholes, x->squares, x->columns, x->boxes, x->tags,
                x->lightness, x->lightest, x->slots, x->site_at, x->keys, x->scores, x->contenders);
    *x = (fc_flat_index){0};
}

void fc_flat_remove(fc_flat_index *x, int32_t site) {
    x->squares[x->slots[site]] = INFINITY;
    x->sites->owners[site] = -1;
    x->n_live--;
}
