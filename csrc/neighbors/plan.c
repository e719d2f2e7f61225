/* The probe. A few queries are measured against a sample of the rows. The share of those pairs that
 * a rounding would leave in doubt prices the join at 8 and at 16 bits, and the leaves that the
 * queries reach in a tree over a sample price the tree. Costs are in cycles of AVX2, by
 * measurement. */
#include "neighbors/plan.h"

#include "base/sort.h"

enum { PROBES = 16, LEAST_COLUMNS = 6, BYTE_COLUMNS = 48, TREE_COLUMNS = 48, MANY_DIMENSIONS = 11 };
enum { MOST_PROBES = 64 };
enum { LEAST_QUERIES = 8, LEAST_ROWS = 8, CELLS_PAY_FROM = 1024 };
enum { COMPACT_COLUMNS = 96, COMPACT_ROWS = 512, MOSTLY_ZEROS = 24, COLUMNS_LIKE_POSTINGS = 150 };
enum { POSTINGS_SCRATCH = 64 }; /* about the bytes of each worker for a row */
#define LEAST_WORK 3e5          /* columns of pairs */
#define MANY_PAIRS 5e7          /* among which more queries are probed, so as not to miss a crowd */
#define MOST_DOUBT 0.1
#define MERGING_DOUBT 13 /* a pair that is in doubt at merge after merge, over one in a tree */

typedef struct {
    const fc_search_shape *shape;
    int32_t queries[MOST_PROBES];
    int64_t n_probes, n_sampled;
    double *reduced; /* by probe, then sampled row */
    double limits[MOST_PROBES];
} probe;

/* The reduced distance that the k nearest of all rows reach, going by a sample of them. */
static fc_status limit_of(fc_run *run, const probe *p, const double *reduced, double *limit) {
    const fc_search_shape *shape = p->shape;
    const int64_t n = p->n_sampled, rank = FC_MIN(shape->k * n / shape->rows.count, n - 1);
    *limit = INFINITY;
    if (!rank) {
        for (int64_t i = 0; i < n; i++)
            *limit = reduced[i] > 0 ? FC_MIN(*limit, reduced[i]) : *limit;
        return FC_OK;
    }
    uint64_t *keys;
    int32_t *order;
    FC_NEW(run, keys, n);
    FC_NEW(run, order, n);
    for (int32_t i = 0; i < n; i++)
        keys[order[i] = i] = fc_key_of_double(reduced[i]) >> 44;
    FC_TRY(fc_sort_by_key(run, keys, order, n));
    *limit = reduced[order[rank]];
    FC_FREE_ALL(run, keys, order);
    return FC_OK;
}

static fc_status measure_sample(fc_run *run, probe *p) {
    const fc_search_shape *shape = p->shape;
    const int64_t wanted = shape->rows.count / 64 + FC_MIN(1 + shape->rows.count / 8, 64);
    const int64_t n = p->n_sampled = FC_MIN(fc_round_up(wanted, FC_GROUP), 4096);
    int32_t *sampled;
    fc_panel panel;
    const double n_pairs = (double)shape->rows.count * (double)shape->queries.count;
    p->n_probes =
        n_pairs < MANY_PAIRS || shape->queries.count < CELLS_PAY_FROM ? PROBES : MOST_PROBES;
    fc_draw_rows(shape->queries, p->n_probes, 0, p->queries);
    FC_NEW(run, sampled, n);
    FC_NEW(run, p->reduced, p->n_probes * n);
    double *lines;
    FC_NEW(run, lines, n * p->n_probes);
    fc_draw_rows(shape->rows, n, 1 << 20, sampled);
    FC_TRY(fc_panel_build(run, &panel, shape->queries.space, p->queries, 0, p->n_probes));
    for (int64_t first = 0; first < n; first += 64) {
        fc_reduced_tile(run, shape->rows.space, sampled, first, FC_MIN(64, n - first), &panel, 0,
                        p->n_probes, lines + first * p->n_probes, p->n_probes);
        FC_TRY(fc_check(run));
    }
    for (int q = 0; q < p->n_probes; q++) {
        for (int64_t i = 0; i < n; i++)
            p->reduced[q * n + i] = lines[i * p->n_probes + q];
        p->limits[q] = INFINITY;
        if (shape->k && !shape->counts)
            FC_TRY(limit_of(run, p, p->reduced + q * n, &p->limits[q]));
        p->limits[q] = FC_MIN(p->limits[q], shape->limit);
    }
    fc_panel_free(run, &panel);
    FC_FREE_ALL(run, sampled, lines);
    return FC_OK;
}

static double share_between(const probe *p, int q, double low, double high) {
    const double *reduced = p->reduced + q * p->n_sampled;
    int64_t count = 0;
    for (int64_t i = 0; i < p->n_sampled; i++)
        count += (reduced[i] > low) & (reduced[i] <= high);
    return (double)count / (double)(p->n_probes * p->n_sampled);
}

/* The share of pairs that lie beyond the limit, but within the errors of it (see fc_lower_bound).
 */
static double doubt_of(const probe *p, int q, const fc_frame *frame, double length, double error) {
    const double reach = FC_MIN(sqrt(p->limits[q]) * frame->scale, length);
    const double margin = 4 * error * (reach + error) + 2 * FC_SQUARE_SHRINKING * length * length;
    return share_between(p, q, p->limits[q], p->limits[q] + margin / frame->scale / frame->scale);
}

/* By the usual error, and not by a rounding, so that every instruction set finds the same. */
static double doubt_in_halves(const probe *p, const fc_frame *frame) {
    const double relative_error = sqrt((double)frame->n_columns / 12 / INT32_MAX);
    double share = 0;
    for (int q = 0; q < p->n_probes; q++) {
        double square = 0;
        for (int64_t c = 0; c < frame->n_columns; c++) {
            const double gap =
                fc_coordinate(p->shape->queries.space, p->queries[q], c) - frame->origin[c];
            square += gap * gap;
        }
        const double length = sqrt(square) * frame->scale;
        /* An isolated row merges late, when few others are left. */
        if (!p->shape->merges || 2 * sqrt(p->limits[q]) * frame->scale < length)
            share += doubt_of(p, q, frame, length, length * relative_error);
    }
    return share;
}

static fc_status doubt_in_bytes(fc_run *run, const probe *p, const fc_frame *frame, double *share) {
    fc_rounded rounded;
    FC_TRY(fc_round_rows(run, frame, (fc_rows){p->shape->queries.space, p->queries, p->n_probes},
                         &rounded));
    *share = 0;
    for (int q = 0; q < p->n_probes; q++)
        *share += doubt_of(p, q, frame, rounded.roundings[q].length, rounded.roundings[q].error);
    fc_rounded_free(run, &rounded);
    return FC_OK;
}

/* Roughly: shadows rule out the pairs that are several times too far. */
static double share_multiplied(const probe *p) {
    double share = 0.02;
    for (int q = 0; q < p->n_probes; q++)
        share += share_between(p, q, -1, 6 * p->limits[q]);
    return p->shape->queries.count < CELLS_PAY_FROM || p->shape->rows.count < CELLS_PAY_FROM
               ? 1
               : share;
}

static int64_t leaves_within(const fc_kdtree *tree, const double *point, double limit) {
    int32_t stack[FC_KD_MAX_DEPTH] = {0};
    int64_t count = 0;
    for (int depth = 1; depth;) {
        const int32_t node = stack[--depth];
        const double *low = fc_kd_low(tree, node), *high = fc_kd_high(tree, node);
        double bound = 0;
        for (int64_t c = 0; c < tree->panel.n_columns; c++) {
            const double gap = point[c] - FC_MIN(FC_MAX(point[c], low[c]), high[c]);
            bound += gap * gap;
        }
        count += bound <= limit && !tree->nodes[node].right;
        if (bound <= limit && tree->nodes[node].right) {
            stack[depth++] = tree->nodes[node].right;
            stack[depth++] = node + 1;
        }
    }
    return count;
}

/* About 1 over the number of dimensions that the rows near a point fill (Levina and Bickel, 2004).
 */
static double flatness_at(const fc_run *run, const fc_kdtree *tree, const double *point) {
    fc_neighbor near[9]; /* the first may be the point itself */
    const int64_t last = fc_kd_nearest(run, tree, point, 9, INFINITY, near) - 1;
    double total = 0;
    for (int64_t i = 1; i < last; i++)
        total += near[i].reduced > 0 ? log(near[last].reduced / near[i].reduced) / 2 : 1;
    return last > 1 ? total / (double)(last - 1) : 1;
}

/* The leaves that a query reaches grow as a power of their number, which the sample's tree shows.
 * In clusters that fill many dimensions they are a whole cluster's, and so keep their share. */
static fc_status price_tree(fc_run *run, const probe *p, double *cost) {
    const fc_search_shape *shape = p->shape;
    const int64_t n = shape->rows.count, d = fc_dimensions(shape->rows.space);
    const int64_t n_sampled = FC_MIN(n, 512 + n / 32), k = FC_MIN(FC_MAX(shape->k, 1), n_sampled);
    double point[TREE_COLUMNS], leaves = 0, share = 0, flatness = 0;
    const bool ranks = shape->k && !shape->counts;
    int32_t *sampled;
    fc_neighbor *nearest;
    fc_kdtree tree;
    FC_NEW(run, sampled, n_sampled);
    FC_NEW(run, nearest, k);
    fc_draw_rows(shape->rows, n_sampled, 2 << 20, sampled);
    FC_TRY(fc_kdtree_build(run, &tree, shape->rows.space, sampled, n_sampled, FC_BLOCK));
    const double of_sample = (double)n_sampled / FC_BLOCK + 1, of_all = (double)n / FC_BLOCK + 1;
    for (int q = 0; q < PROBES; q++) {
        const double *at = fc_coordinates(shape->queries.space, p->queries[q], 0, d, point);
        double limit = shape->limit;
        const int64_t found = shape->k ? fc_kd_nearest(run, &tree, at, k, limit, nearest) : 0;
        if (found == k)
            limit = nearest[k - 1].reduced;
        /* With k of the sample within the limit, counting among all rows ends in the first leaves.
         */
        const double reached =
            shape->counts && found == k ? 1 : (double)leaves_within(&tree, at, limit);
        share += reached / of_sample / PROBES;
        flatness += ranks && d > MANY_DIMENSIONS ? flatness_at(run, &tree, at) / PROBES : 1;
        leaves += pow(of_all, log(FC_MAX(reached, 1)) / log(of_sample)) / PROBES;
    }
    /* The k nearest among all rows reach fewer leaves than that power says. */
    const double of_nearest = (double)(9 * d + 38) * pow((double)n_sampled / (double)n, 0.28);
    *cost = leaves * (ranks ? of_nearest : (double)(5 * d + 10));
    if (flatness * MANY_DIMENSIONS < 1)
        *cost = FC_MAX(*cost, share * of_all * (double)(7 * d + 10));
    fc_kdtree_free(run, &tree);
    FC_FREE_ALL(run, sampled, nearest);
    return FC_OK;
}

static fc_status tree_is_cheaper(fc_run *run, const probe *p, bool *cheaper) {
    const double n = (double)p->shape->rows.count, d = (double)fc_dimensions(p->shape->rows.space);
    double of_tree;
    FC_TRY(price_tree(run, p, &of_tree));
    const double of_all_pairs = n * (0.25 + d / 64), of_cells = n * (0.04 + d / 400);
    const double listed = p->shape->counts ? 0 : (double)p->shape->k;
    *cheaper = of_tree < 1500 + 200 * listed +
                             FC_MIN(of_all_pairs, of_cells + of_tree * (listed ? 0.55 : 0.33));
    return FC_OK;
}

/* Clusters too tight for one frame are left to the pivots, which give each a frame of its own. A
 * pair in doubt costs most where it is ranked. */
static bool frame_is_too_rough(const probe *p, double doubt) {
    const double n = (double)p->shape->rows.count, d = (double)fc_dimensions(p->shape->rows.space);
    const double of_doubt = (p->shape->k && !p->shape->counts ? 100 : 20) + d / 5;
    const double of_groups = (5 + d / 8) / sqrt(n) * (1 + n / (double)p->shape->queries.count);
    const double of_others = fc_too_few_for_pivots(p->shape)
                                 ? 1 + d / 8
                                 : share_multiplied(p) * (0.6 + d / 25) + of_groups;
    return doubt > MOST_DOUBT || (p->shape->merges ? doubt * MERGING_DOUBT > share_multiplied(p)
                                                   : doubt * of_doubt > of_others);
}

fc_status fc_probe(fc_run *run, const fc_search_shape *shape, fc_method *method, fc_frame *frame) {
    const fc_space *space = shape->rows.space;
    const int64_t d = fc_dimensions(space), n = shape->rows.count, n_queries = shape->queries.count;
    *frame = (fc_frame){0};
    if (!fc_sums_squares(space) || !n || !n_queries)
        return FC_OK;
    if (*method == FC_BYTES || *method == FC_HALVES) {
        FC_TRY(fc_frame_around(run, shape->rows, frame));
        frame->in_bytes = *method == FC_BYTES && fc_has_bytes(run);
        return FC_OK;
    }
    if (*method != FC_ANY_METHOD || d < LEAST_COLUMNS || n < LEAST_ROWS ||
        n_queries < LEAST_QUERIES || (double)n * (double)n_queries * (double)d < LEAST_WORK)
        return FC_OK;
    probe p = {.shape = shape};
    bool by_tree = false;
    fc_draw_rows(shape->queries, PROBES, 0, p.queries);
    if (d <= TREE_COLUMNS)
        FC_TRY(tree_is_cheaper(run, &p, &by_tree));
    if (by_tree) {
        *method = n_queries > FC_BLOCK ? FC_TREE : FC_SCAN;
        return FC_OK;
    }
    double in_bytes = 1;
    FC_TRY(measure_sample(run, &p));
    FC_TRY(fc_frame_around(run, shape->rows, frame));
    const double in_halves = doubt_in_halves(&p, frame);
    frame->in_bytes = d >= BYTE_COLUMNS && fc_has_bytes(run);
    if (frame->in_bytes)
        FC_TRY(doubt_in_bytes(run, &p, frame, &in_bytes));
    frame->in_bytes &=
        (in_bytes - in_halves) * (60 + 0.35 * (double)d) < share_multiplied(&p) * (double)d / 64;
    if (frame_is_too_rough(&p, in_halves)) {
        fc_free(run, frame->origin);
        *frame = (fc_frame){0};
    }
    fc_free(run, p.reduced);
    return FC_OK;
}

fc_status fc_compact_for_lists(fc_run *run, const fc_space *space, int64_t k, fc_space *compact) {
    const double scratch =
        (double)fc_workers(run) * (double)(space->n_rows + 1024) * POSTINGS_SCRATCH;
    const fc_compact_limits limits = {1, MOSTLY_ZEROS, ((double)fc_bytes_left(run) - scratch) / 16};
    const fc_finishing usual = space->lengths ? FC_HALF : FC_ROOT;
    *compact = (fc_space){0};
    if (fc_dimensions(space) >= COMPACT_COLUMNS && space->n_rows >= COMPACT_ROWS &&
        fc_sums_squares(space) && space->metric->finishing == usual)
        FC_TRY(fc_compact_rows(run, space, limits, compact));
    if (!compact->n_rows)
        return FC_OK;
    const fc_search_shape shape = {fc_all_rows(compact), fc_all_rows(compact), k, INFINITY,
                                   .counts = false};
    probe p = {.shape = &shape};
    FC_TRY(measure_sample(run, &p));
    /* Postings meet every row, while the join passes over clusters that lie apart. */
    if (share_multiplied(&p) < FC_MIN(COLUMNS_LIKE_POSTINGS / (double)fc_dimensions(space), 0.75)) {
        fc_compact_rows_free(run, compact);
        *compact = (fc_space){0};
    }
    fc_free(run, p.reduced);
    return FC_OK;
}

fc_status fc_prepare(fc_run *run, const fc_frame *frame, fc_rows rows, int64_t n_others,
                     fc_prepared *prepared) {
    FC_TRY(fc_round_rows(run, frame, rows, &prepared->rounded));
    return n_others >= FC_MAX(CELLS_PAY_FROM, rows.count / 16)
               ? fc_strips_by_cells(run, &prepared->rounded, &prepared->strips)
               : fc_strips_in_order(run, NULL, rows.count, &prepared->strips);
}

void fc_prepared_free(fc_run *run, fc_prepared *prepared) {
    fc_rounded_free(run, &prepared->rounded);
    fc_strips_free(run, &prepared->strips);
}
