/* The nearest centres of wide rows. Lower bounds, from a tile's scores or from earlier steps, leave
 * a few candidates. Those are measured in float32 by differences, which is close to exact whatever
 * the rows' norms. Any that still tie get the distance of record. */
#include "centers/best_tile.h"
#include "centers/record.h"
#include "simd/loads.h"

#define SHRUNK (1 - 4 * (float)FC_BOUND_MARGIN)

/* One row's search. */
typedef struct {
    const fc_center_search *search;
    int32_t position, label;
    float *floors, *line; /* the row in the filter's units */
    float ceiling;        /* on the distance to `label` */
} query;

static void narrow_row(const query *row) {
    const fc_members *members = row->search->members;
    const fc_filter *filter = &row->search->filter;
    const void *values = fc_member(members, row->position);
    const double *origin = filter->origin;
    const float *narrow_origin = filter->narrow_origin;
    float *restrict line = row->line;
    int64_t d = members->points.n_columns;
    double scale = filter->scale;
    const fc_storage storage = members->points.storage;
    if (storage != FC_FLOAT64) {
        int64_t column = 0;
        for (; column + VF_LANES <= d; column += VF_LANES)
            vf_store(line + column, vf_mul(vf_sub(vf_load_cells(values, column, storage),
                                                  vf_load(narrow_origin + column)),
                                           vf_set((float)scale)));
        for (; column < d; column++)
            line[column] =
                (fc_narrow_cell(values, column, storage) - narrow_origin[column]) * (float)scale;
    } else
        for (int64_t column = 0; column < d; column++)
            line[column] = (float)((((const double *)values)[column] - origin[column]) * scale);
    for (int64_t column = d; column < filter->padded; column++)
        line[column] = 0;
}

/* Of a line against `count` centres in a row. */
FC_INLINE void line_errors(const float *line, const float *centers, int64_t padded, int count,
                           bool manhattan, float *errors) {
    enum { MOST_STRANDS = 4 };
    const int n_strands = count == 1 ? MOST_STRANDS : 2;
    vf sums[FC_FEW_CENTERS][MOST_STRANDS];
    FC_UNROLL for (int c = 0; c < count; c++) {
        FC_UNROLL for (int s = 0; s < MOST_STRANDS; s++) sums[c][s] = vf_zero();
    }
#define ADD_TERMS(s)                                                                        \
    FC_UNROLL for (int c = 0; c < count; c++) sums[c][s] = add_term(                        \
        sums[c][s], vf_sub(vf_load(line + column), vf_load(centers + c * padded + column)), \
        manhattan)
    int64_t column = 0;
    while (column + n_strands * VF_LANES <= padded)
        FC_UNROLL for (int s = 0; s < n_strands; s++, column += VF_LANES) { ADD_TERMS(s); }
    for (; column < padded; column += VF_LANES) {
        ADD_TERMS(0);
    }
    FC_UNROLL for (int c = 0; c < count; c++) errors[c] =
        vf_sum(vf_add(vf_add(sums[c][0], sums[c][1]), vf_add(sums[c][2], sums[c][3])));
}

FC_INLINE void errors_from(const query *row, int32_t first, int count, float *errors) {
    const fc_filter *filter = &row->search->filter;
    const float *centers = filter->lines + first * filter->padded;
    if (filter->manhattan)
        line_errors(row->line, centers, filter->padded, count, true, errors);
    else
        line_errors(row->line, centers, filter->padded, count, false, errors);
}

/* Raises the centre's floor, and takes it if its ceiling is the lowest. Narrowing moved the centre
 * by 2^-24 of its length, and the row by as much of that length plus their distance. */
FC_INLINE void take_error(query *row, int32_t c, float error) {
    const fc_filter *filter = &row->search->filter;
    if (!(error < FC_FILTER_LARGEST_NORM))
        return;
    float distance = filter->manhattan ? error : sqrtf(error);
    float slack = filter->manhattan ? 0x1p-22f * filter->norms[c] + filter->floor
                                    : sqrtf(0x1p-43f * filter->norms[c] + 4 * filter->floor);
    slack += distance * filter->error;
    row->floors[c] = (FC_MAX(distance - slack, 0) + row->search->floors.drift[c]) * FC_ROUNDED_DOWN;
    if (distance + slack < row->ceiling) {
        row->ceiling = distance + slack;
        row->label = c;
    }
}

static void measure(query *row, int32_t c) {
    float error;
    errors_from(row, c, 1, &error);
    take_error(row, c, error);
}

FC_INLINE vf floors_from(const query *row, int64_t first) {
    vf floors = vf_sub(vf_load(row->floors + first), vf_load(row->search->floors.drift + first));
    return vf_mul(floors, vf_set(SHRUNK));
}

/* A bit for each centre from `first` on, other than `except`, that may be as near as the label. */
FC_INLINE unsigned rivals_from(const query *row, int64_t first, int32_t except) {
    unsigned bits = vf_bits(vf_le(floors_from(row, first), vf_set(row->ceiling)));
    int64_t left = row->search->centers->count - first;
    if ((uint64_t)(except - first) < VF_LANES)
        bits &= ~(1u << (except - first));
    return left < VF_LANES ? bits & ((1u << left) - 1) : bits;
}

static int64_t count_rivals(const query *row) {
    int64_t count = 0;
    for (int64_t first = 0; first < row->search->centers->count; first += VF_LANES)
        count += fc_count_bits(rivals_from(row, first, row->label));
    return count;
}

/* How much farther every other centre is, in the filter's units. */
static float find_lead(const query *row) {
    float own = row->floors[row->label];
    row->floors[row->label] = INFINITY;
    vf least = vf_set(FC_FILTER_LARGEST_NORM);
    for (int64_t first = 0; first < row->search->centers->count; first += VF_LANES)
        least = vf_min(least, floors_from(row, first));
    row->floors[row->label] = own;
    return (vf_least(least) - row->ceiling) * FC_ROUNDED_DOWN;
}

/* The winner is no farther than the label was, so the ceiling holds for it too. */
static void break_tie(query *row) {
    const fc_center_search *search = row->search;
    int32_t guess = row->label;
    double least = error_against(search->members, row->position, search->centers, guess);
    for (int64_t first = 0; first < search->centers->count; first += VF_LANES)
        for (unsigned bits = rivals_from(row, first, guess); bits; bits &= bits - 1) {
            int32_t c = (int32_t)first + fc_lowest_bit(bits);
            double error = error_against(search->members, row->position, search->centers, c);
            if (error < least || (error == least && c < row->label)) {
                least = error;
                row->label = c;
            }
        }
}

/* From the measured label. Returns the lead, and counts the centres that were measured. */
static float meet_rivals(query *row, int64_t *n_measured) {
    int32_t guess = row->label;
    for (int64_t first = 0; first < row->search->centers->count; first += VF_LANES)
        for (unsigned bits = rivals_from(row, first, guess); bits; bits &= bits - 1, ++*n_measured)
            measure(row, (int32_t)first + fc_lowest_bit(bits));
    float lead = find_lead(row);
    if (!(lead > 0))
        break_tie(row);
    return lead > 0 ? lead : 0;
}

static void measure_label(query *row) {
    narrow_row(row);
    row->ceiling = INFINITY;
    measure(row, row->label);
}

static void remember(const query *row) {
    const fc_floors *floors = &row->search->floors;
    if (row->position < floors->n_rows)
        floors->last[row->position] = (fc_last_center){
            row->ceiling * FC_ROUNDED_UP - floors->drift[row->label] * FC_ROUNDED_DOWN, row->label};
}

/* By the row's lasting bounds. False if they leave more than `most` centres to measure. */
static bool follow_bounds(query *row, int64_t most, float *lead) {
    const fc_floors *floors = &row->search->floors;
    if (row->position >= floors->n_rows || floors->last[row->position].label < 0)
        return false;
    fc_last_center last = floors->last[row->position];
    row->floors = floors->floors + row->position * floors->stride;
    row->label = last.label;
    row->ceiling = (last.ceiling + floors->drift[last.label]) * FC_ROUNDED_UP;
    if ((*lead = find_lead(row)) > 0)
        return true;
    measure_label(row);
    if (most < row->search->centers->count && count_rivals(row) > most)
        return false;
    *lead = meet_rivals(row, &most);
    remember(row);
    return true;
}

/* Turns the scores of one vector of a tile's rows into their floors. */
static void spread_floors(const fc_center_search *search, const tile_bounds *tile, int lane,
                          float *const *floors) {
    const fc_filter *filter = &search->filter;
    vf norms = vf_load(tile->norms + lane), own = own_terms(filter, norms);
    vf_mask in_range = vf_lt(norms, vf_set(FC_FILTER_LARGEST_NORM));
    for (int64_t first = 0; first < filter->count; first += VF_LANES) {
        vf square[VF_LANES];
        FC_UNROLL
        for (int c = 0; c < VF_LANES; c++) {
            square[c] = vf_set(INFINITY);
            if (first + c < filter->count) {
                vf score = vf_add(vf_load(tile->scores + (first + c) * TILE_ROWS + lane), own);
                square[c] = vf_select(in_range, vf_max(score, vf_zero()), vf_zero());
            }
        }
        vf_transpose(square);
        vf drift = vf_load(search->floors.drift + first);
        FC_UNROLL
        for (int r = 0; r < VF_LANES; r++) {
            vf floor = vf_add(as_distances(square[r], filter->manhattan), drift);
            vf_store(floors[r] + first, vf_mul(floor, vf_set(FC_ROUNDED_DOWN)));
        }
    }
}

static void search_tile(const fc_center_search *search, const int32_t *positions, int remaining,
                        bool coarsely, int worker, int32_t *labels, double *leads,
                        int64_t *n_measured) {
    const fc_floors *lasting = &search->floors;
    float *packed = search->filter.tiles + worker * search->filter.tile_size;
    tile_bounds tile = {.scores = fc_floor_scratch(lasting, worker)};
    if (coarsely)
        filter_tile(search, positions, remaining, true, false, packed, labels, leads, &tile);
    else if (search->filter.manhattan)
        filter_tile(search, positions, remaining, false, true, packed, labels, leads, &tile);
    else
        filter_tile(search, positions, remaining, false, false, packed, labels, leads, &tile);

    for (int lane = 0; lane < FC_MIN(remaining, TILE_ROWS); lane += VF_LANES) {
        int count = FC_MIN(remaining - lane, VF_LANES);
        bool wanted = positions[lane] < lasting->n_rows;
        float *floors[VF_LANES];
        for (int r = 0; r < VF_LANES; r++) {
            wanted |= r < count && leads[lane + r] <= 0;
            floors[r] = r < count && positions[lane + r] < lasting->n_rows
                            ? lasting->floors + positions[lane + r] * lasting->stride
                            : tile.scores + (TILE_ROWS + r) * lasting->stride;
        }
        if (!wanted)
            continue;
        spread_floors(search, &tile, lane, floors);
        for (int i = lane; i < lane + count; i++) {
            query row = {search,           positions[i], labels[i],
                         floors[i - lane], packed,       tile.ceilings[i]};
            if (leads[i] <= 0) {
                measure_label(&row);
                leads[i] = meet_rivals(&row, n_measured) / search->filter.scale;
                labels[i] = row.label;
            }
            remember(&row);
        }
    }
}

/* Returns the lead. */
FC_INLINE float measure_all(query *row, int count) {
    const float *drift = row->search->floors.drift;
    float errors[FC_FEW_CENTERS], least = FC_FILTER_LARGEST_NORM;
    narrow_row(row);
    errors_from(row, 0, count, errors);
    for (int c = 0; c < count; c++) {
        row->floors[c] = 0;
        take_error(row, c, errors[c]);
    }
    for (int c = 0; c < count; c++)
        least = c == row->label ? least : FC_MIN(least, (row->floors[c] - drift[c]) * SHRUNK);
    const float lead = (least - row->ceiling) * FC_ROUNDED_DOWN;
    if (!(lead > 0))
        break_tie(row);
    return lead > 0 ? lead : 0;
}

/* So few centres are quicker measured all at once than by a tile or by bounds, which they lack. */
static void search_few(const fc_center_search *search, const int32_t *positions, int count,
                       int worker, int32_t *labels, double *leads) {
    const fc_filter *filter = &search->filter;
    float floors[FC_WIDEST_VECTOR] = {0}, *line = filter->tiles + worker * filter->tile_size;
    for (int i = 0; i < count; i++) {
        query row = {search, positions[i], 0, floors, line, INFINITY};
        const float lead = filter->count == 1   ? measure_all(&row, 1)
                           : filter->count == 2 ? measure_all(&row, 2)
                           : filter->count == 3 ? measure_all(&row, 3)
                                                : measure_all(&row, FC_FEW_CENTERS);
        labels[i] = row.label, leads[i] = lead / filter->scale;
    }
}

/* A tile costs as much for one row as for all its lanes. Returns the lead. */
static float search_alone(query *row) {
    const int32_t k = row->search->centers->count;
    float *errors = row->floors;
    int32_t c = 0;
    narrow_row(row);
    for (; c + FC_FEW_CENTERS <= k; c += FC_FEW_CENTERS)
        errors_from(row, c, FC_FEW_CENTERS, errors + c);
    for (; c < k; c++)
        errors_from(row, c, 1, errors + c);
    for (; c % VF_LANES; c++)
        errors[c] = INFINITY;
    for (c = 0; c < k; c++) {
        const float error = errors[c];
        row->floors[c] = 0;
        take_error(row, c, error);
    }
    const float lead = find_lead(row);
    if (!(lead > 0))
        break_tie(row);
    return lead > 0 ? lead : 0;
}

static void search_without_filter(const fc_center_search *search, int32_t position,
                                  int32_t *label) {
    double least = INFINITY;
    *label = 0;
    for (int32_t c = 0; c < search->centers->count; c++) {
        double error = error_against(search->members, position, search->centers, c);
        *label = error < least ? c : *label;
        least = FC_MIN(least, error);
    }
}

/* How many centres can be measured one by one in the time that a row's share of a tile takes. */
static int64_t worth_of_tile(const fc_center_search *search) {
    double d = (double)search->members->points.n_columns;
    double cells_a_cycle = search->coarse.pairs ? 32 : search->filter.manhattan ? 8 : 16;
    return (int64_t)((d + search->centers->count * (d / cells_a_cycle + 1)) / (d / 6 + 25));
}

void FC_SIMD(fc_nearest_wide)(const fc_center_search *search, const int32_t *positions, int count,
                              int worker, int32_t *labels, double *leads) {
    const fc_filter *filter = &search->filter;
    if (filter->usable && fc_has_few_centers(search)) {
        search_few(search, positions, count, worker, labels, leads);
        return;
    }
    if (filter->usable && count == 1 && *positions >= search->floors.n_rows) {
        query row = {search,
                     *positions,
                     0,
                     fc_floor_scratch(&search->floors, worker),
                     filter->tiles + worker * filter->tile_size,
                     INFINITY};
        *leads = search_alone(&row) / filter->scale;
        *labels = row.label;
        return;
    }
    int32_t slots[FC_NEAREST_BATCH], waiting[FC_NEAREST_BATCH];
    int n_waiting = 0;
    int64_t most = worth_of_tile(search), n_measured = 0;
    for (int i = 0; i < count; i++) {
        query row = {search, positions[i], .line = filter->tiles + worker * filter->tile_size};
        float lead;
        if (!filter->usable) {
            search_without_filter(search, positions[i], &labels[i]);
            leads[i] = 0;
        } else if (follow_bounds(&row, most, &lead)) {
            labels[i] = row.label;
            leads[i] = lead / filter->scale;
        } else {
            slots[n_waiting] = i;
            waiting[n_waiting++] = positions[i];
        }
    }
    for (int at = 0; at < n_waiting; at += TILE_ROWS) {
        int32_t found[TILE_ROWS];
        double found_leads[TILE_ROWS];
        /* 16 bits are given up on data whose gaps are too fine for them. */
        bool coarsely = search->coarse.pairs && n_measured <= (at + TILE_ROWS) * most;
        search_tile(search, waiting + at, n_waiting - at, coarsely, worker, found, found_leads,
                    &n_measured);
        for (int i = 0; i < FC_MIN(n_waiting - at, TILE_ROWS); i++) {
            labels[slots[at + i]] = found[i];
            leads[slots[at + i]] = found_leads[i];
        }
    }
}
