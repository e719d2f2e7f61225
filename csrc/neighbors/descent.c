/* Neighbour descent (Dong, Charikar and Li, 2011), for a block of rows at a time so that the join's
 * tiles do the work.
 *
 * A block is part of one cell. In each round it is offered rows that it hasn't met: the next of the
 * cell's visitors, those that its neighbours and their neighbours name most, and if that is slow to
 * succeed, ever more of the surrounding cells. A list is always exactly the best of all that its
 * block has met, by (distance, row). The rounds end when a sample of exact lists shows the recall
 * to be at its goal with two standard errors to spare. After the first round, the cells are made
 * anew around the lists' modes. */
#include "neighbors/descent.h"

#include <string.h>

#include "base/sort.h"
#include "neighbors/cells.h"

enum { LEAST_COLUMNS = 10, LEAST_ROWS = 16384, ROWS_PER_NEIGHBOR = 256, CHECKED_ROWS = 400 };
enum { OFFERED = 448, OFFERED_PER_NEIGHBOR = 16, LOCAL_ROUNDS = 3, MOST_GATHERED = 4096 };
enum { MOST_WEIGHT = 16, MET = -1 };

typedef struct {
    int64_t begin, end; /* among the cells' members */
    int32_t cell;
    int32_t *offers; /* of all rounds */
    int64_t n_met, n_offers;
    int64_t cells_met; /* of the surrounding ones, nearest first */
} block;

typedef struct {
    fc_run *run;
    fc_rounded all;
    fc_cells cells;
    fc_ranked ranked;
    block *blocks;
    int64_t n_blocks, n_offered;
    int64_t round, first_round; /* now, and when these cells were made */
    int64_t n_surrounding;      /* how many rows of other cells a block takes in this round */
    int32_t *votes;             /* by worker and row; 0 between tasks */
} descent;

static void free_blocks(descent *s) {
    for (int64_t i = 0; i < s->n_blocks; i++)
        fc_free(s->run, s->blocks[i].offers);
    fc_free(s->run, s->blocks);
    s->n_blocks = 0;
}

static fc_status cut_blocks(descent *s) {
    const int64_t n_cells = s->cells.centers.n_rows;
    free_blocks(s);
    s->first_round = s->round;
    s->n_offered = OFFERED + OFFERED_PER_NEIGHBOR * s->ranked.k + s->cells.members.count / n_cells;
    FC_NEW_ZEROED(s->run, s->blocks, n_cells + s->cells.members.count / FC_CELL_BLOCK);
    for (int32_t cell = 0; cell < n_cells; cell++) {
        const int64_t start = s->cells.starts[cell], size = s->cells.starts[cell + 1] - start;
        const int64_t n_parts = fc_ceil_div(size, FC_CELL_BLOCK);
        for (int64_t part = 0; part < n_parts; part++)
            s->blocks[s->n_blocks++] = (block){.begin = start + part * size / n_parts,
                                               .end = start + (part + 1) * size / n_parts,
                                               .cell = cell};
    }
    return FC_OK;
}

static void offer(block *b, int32_t *votes, int32_t row) {
    if (votes[row] != MET)
        b->offers[b->n_offers++] = row;
    votes[row] = MET;
}

/* The most central come first: in many dimensions, they are the ones that are near to many. */
static void offer_visitors(const descent *s, block *b, int32_t *votes) {
    const int64_t first =
        s->cells.first_visitor[b->cell] + (s->round - s->first_round) * s->n_offered;
    const int64_t end = FC_MIN(s->cells.first_visitor[b->cell + 1], first + s->n_offered);
    for (int64_t i = first; i < end; i++)
        offer(b, votes, s->cells.visitors[i]);
}

/* The k rows on each side make sure of a full list, and of all a row's copies. */
static void offer_own_rows(const descent *s, block *b, int32_t *votes) {
    const fc_rows members = s->cells.members;
    const int64_t end = FC_MIN(b->end + s->ranked.k, members.count);
    for (int64_t i = FC_MAX(b->begin - s->ranked.k, 0); i < end; i++)
        offer(b, votes, members.rows[i]);
}

static int64_t vote_for_list(const descent *s, int32_t row, int32_t weight, int32_t *votes,
                             int32_t *named, int64_t count) {
    const int32_t *list = s->ranked.rows + row * s->ranked.k;
    for (int64_t i = 1; i < FC_MIN(s->ranked.k, 32); i++) {
        named[count] = list[i];
        count += !votes[list[i]];
        votes[list[i]] += weight;
    }
    return count;
}

static fc_status offer_most_named(const descent *s, block *b, int32_t *votes) {
    const int64_t k = FC_MIN(s->ranked.k, 32), size = b->end - b->begin;
    const int64_t room = FC_MIN(size * k * k, s->cells.members.count) + 1;
    int32_t *named, *weights;
    uint64_t *keys;
    int64_t count = 0, n_new = 0;
    FC_NEW(s->run, named, room);
    FC_NEW(s->run, weights, size * k);
    for (int64_t i = b->begin; i < b->end; i++)
        count = vote_for_list(s, s->cells.members.rows[i], 1, votes, named, count);
    const int64_t n_neighbors = count;
    for (int64_t i = 0; i < n_neighbors; i++)
        weights[i] = FC_MIN(votes[named[i]], MOST_WEIGHT);
    for (int64_t i = 0; i < n_neighbors; i++) {
        FC_PREFETCH(s->ranked.rows + named[FC_MIN(i + 8, n_neighbors - 1)] * s->ranked.k);
        count = vote_for_list(s, named[i], weights[i], votes, named, count);
    }
    for (int64_t i = 0; i < b->n_met; i++)
        votes[b->offers[i]] = MET;
    FC_NEW(s->run, keys, count);
    for (int64_t i = 0; i < count; i++) {
        const int32_t row = named[n_new] = named[i];
        keys[n_new] = (uint64_t)(255 - FC_MIN(FC_MAX(votes[row], 0), 255));
        n_new += votes[row] != MET;
        votes[row] = FC_MIN(votes[row], 0);
    }
    FC_TRY(fc_sort_by_key(s->run, keys, named, n_new));
    for (int64_t i = 0; i < FC_MIN(n_new, s->n_offered); i++)
        offer(b, votes, named[i]);
    FC_FREE_ALL(s->run, named, weights, keys);
    return FC_OK;
}

/* All blocks choose before any list changes. */
static fc_status choose_offers(void *context, int64_t number, int64_t end, int worker) {
    (void)end;
    const descent *s = context;
    block *b = &s->blocks[number];
    int32_t *votes = s->votes + worker * s->all.rows.count;
    const int64_t others = s->round ? s->n_offered : FC_CELL_BLOCK + 2 * s->ranked.k;
    b->n_met = b->n_offers;
    FC_RESIZE(s->run, b->offers, b->n_met + s->n_offered + others);
    if (s->round)
        FC_TRY(offer_most_named(s, b, votes));
    offer_visitors(s, b, votes);
    if (!s->round) /* after the visitors, which soon give a short reach */
        offer_own_rows(s, b, votes);
    FC_RESIZE(s->run, b->offers, b->n_offers);
    for (int64_t i = 0; i < b->n_offers; i++)
        votes[b->offers[i]] = 0;
    return FC_OK;
}

/* Both lists start with the row itself. `merged` is scratch. */
static void merge_lists(int64_t k, fc_ranked own, fc_ranked found, fc_ranked merged) {
    if (found.rows[1] < 0)
        return;
    for (int64_t at = 1, i = 1, j = 1; at < k; at++) {
        const bool is_new =
            found.distances[j] < own.distances[i] ||
            (found.distances[j] == own.distances[i] && found.rows[j] <= own.rows[i]);
        const bool is_old = !is_new || found.rows[j] == own.rows[i];
        merged.distances[at] = is_new ? found.distances[j] : own.distances[i];
        merged.rows[at] = is_new ? found.rows[j] : own.rows[i];
        i += is_old;
        j += is_new;
    }
    memcpy(own.distances + 1, merged.distances + 1, (k - 1) * sizeof *own.distances);
    memcpy(own.rows + 1, merged.rows + 1, (k - 1) * sizeof *own.rows);
}

static fc_ranked list_at(fc_ranked lists, int64_t i) {
    return (fc_ranked){lists.k, lists.distances + i * lists.k, lists.rows + i * lists.k};
}

static fc_status meet(const descent *s, const block *b, const int32_t *rows, int64_t count) {
    const int32_t *members = s->cells.members.rows + b->begin;
    const int64_t size = b->end - b->begin, k = s->ranked.k;
    double limits[FC_CELL_BLOCK];
    fc_prepared asking, offered;
    fc_ranked found = {.k = k};
    if (!count)
        return FC_OK;
    FC_NEW(s->run, found.distances, (size + 1) * k);
    FC_NEW(s->run, found.rows, (size + 1) * k);
    FC_TRY(fc_gather(s->run, &s->all, members, size, &asking));
    FC_TRY(fc_gather(s->run, &s->all, rows, count, &offered));
    for (int64_t i = 0; i < size && s->round; i++)
        limits[i] = fc_about_reduced(s->all.rows.space, *fc_kth_distance(s->ranked, members[i]));
    FC_TRY(fc_top_k(
        s->run, &(fc_top_k_search){&offered, &asking, .limits = s->round ? limits : NULL}, found));
    for (int64_t i = 0; i < size; i++) {
        const fc_ranked own = list_at(s->ranked, members[i]), new_list = list_at(found, i);
        if (s->round) {
            merge_lists(k, own, new_list, list_at(found, size));
        } else {
            memcpy(own.distances, new_list.distances, k * sizeof *own.distances);
            memcpy(own.rows, new_list.rows, k * sizeof *own.rows);
        }
    }
    fc_prepared_free(s->run, &asking);
    fc_prepared_free(s->run, &offered);
    FC_FREE_ALL(s->run, found.distances, found.rows);
    return FC_OK;
}

/* These aren't remembered row by row, which would not take linear memory. */
static fc_status meet_surroundings(const descent *s, block *b) {
    const fc_cells *cells = &s->cells;
    const int64_t n_cells = cells->centers.n_rows;
    int32_t *order, *own, rows[MOST_GATHERED];
    double *reduced;
    uint64_t *keys;
    FC_NEW(s->run, order, n_cells);
    FC_NEW(s->run, own, n_cells);
    FC_NEW(s->run, reduced, n_cells);
    FC_NEW(s->run, keys, n_cells);
    for (int32_t cell = 0; cell < n_cells; cell++)
        own[order[cell] = cell] = b->cell;
    fc_measure_pairs(s->run, &cells->centers, own, &cells->centers, order, n_cells, reduced);
    for (int32_t cell = 0; cell < n_cells; cell++)
        keys[cell] = fc_key_of_double(reduced[cell]) >> 32;
    FC_TRY(fc_sort_by_key(s->run, keys, order, n_cells));
    int64_t count = 0;
    for (int64_t taken = 0; taken < s->n_surrounding && b->cells_met < n_cells;) {
        const int32_t cell = order[b->cells_met++];
        for (int64_t i = cells->starts[cell]; i < cells->starts[cell + 1]; i++, taken++) {
            rows[count++] = cells->members.rows[i];
            if (count == MOST_GATHERED)
                FC_TRY(meet(s, b, rows, count));
            count %= MOST_GATHERED;
        }
    }
    FC_FREE_ALL(s->run, order, own, reduced, keys);
    return meet(s, b, rows, count);
}

static fc_status meet_offers(void *context, int64_t number, int64_t end, int worker) {
    (void)end, (void)worker;
    const descent *s = context;
    block *b = &s->blocks[number];
    FC_TRY(meet(s, b, b->offers + b->n_met, b->n_offers - b->n_met));
    return s->n_surrounding ? meet_surroundings(s, b) : FC_OK;
}

typedef struct {
    int32_t rows[CHECKED_ROWS];
    double reach[CHECKED_ROWS]; /* the true k-th distance */
    int64_t count;
} sample;

static fc_status draw_sample(const descent *s, fc_rows rows, const fc_recall *recall,
                             sample *drawn) {
    fc_prepared all = {.rounded = s->all}, asking;
    fc_ranked truth = {.k = recall->k};
    drawn->count = FC_MIN(CHECKED_ROWS, rows.count);
    for (int64_t i = 0; i < drawn->count; i++)
        drawn->rows[i] = fc_spread_row(rows, i, drawn->count, recall->seed + 2);
    FC_NEW(s->run, truth.distances, drawn->count * truth.k);
    FC_NEW(s->run, truth.rows, drawn->count * truth.k);
    FC_TRY(fc_strips_in_order(s->run, rows.rows, rows.count, &all.strips));
    FC_TRY(fc_gather(s->run, &s->all, drawn->rows, drawn->count, &asking));
    FC_TRY(
        fc_top_k(s->run, &(fc_top_k_search){&all, &asking, .stage = "searching a sample"}, truth));
    for (int64_t i = 0; i < drawn->count; i++)
        drawn->reach[i] = *fc_kth_distance(truth, i);
    fc_strips_free(s->run, &all.strips);
    fc_prepared_free(s->run, &asking);
    FC_FREE_ALL(s->run, truth.distances, truth.rows);
    return FC_OK;
}

/* A row that ties with the true k-th counts as found. */
static bool reaches_goal(fc_ranked ranked, const sample *drawn, fc_recall *recall) {
    const double n = (double)drawn->count;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < drawn->count; i++) {
        int64_t n_found = 0;
        for (int64_t j = 1; j < recall->k; j++)
            n_found += ranked.distances[drawn->rows[i] * ranked.k + j] <= drawn->reach[i];
        const double share = (double)n_found / (double)(recall->k - 1);
        sum += share;
        squares += share * share;
    }
    const double mean = recall->recall = sum / n;
    return mean - 2 * sqrt(FC_MAX(squares / n - mean * mean, 0) / n) >= recall->goal;
}

/* Gives up, with is_exact set, where the exact search would finish sooner. */
static fc_status descend(descent *s, const fc_frame *frame, fc_rows rows, fc_recall *recall) {
    fc_run *run = s->run;
    sample drawn;
    FC_TRY(fc_round_rows(run, frame, fc_all_rows(rows.space), &s->all));
    FC_TRY(fc_cells_build(run, &s->all, rows, recall->seed, &s->cells));
    FC_TRY(draw_sample(s, rows, recall, &drawn));
    FC_TRY(cut_blocks(s));
    FC_NEW_ZEROED(run, s->votes, fc_workers(run) * rows.space->n_rows);
    do {
        bool are_new = false;
        if (s->round == 1)
            FC_TRY(fc_cells_around_modes(run, &s->all, rows, s->ranked, &s->cells, &are_new));
        if (are_new)
            FC_TRY(cut_blocks(s));
        FC_TRY(fc_parallel_for(run, s->n_blocks, 1, choose_offers, s));
        FC_TRY(fc_parallel_stage(run, FC_NEAREST_STAGE, s->n_blocks, 1, meet_offers, s));
        if (++s->round - s->first_round >= LOCAL_ROUNDS)
            s->n_surrounding = FC_MAX(s->n_surrounding * 2, s->n_offered);
        recall->is_exact = !reaches_goal(s->ranked, &drawn, recall);
    } while (recall->is_exact && s->n_surrounding < rows.count / 2);
    free_blocks(s);
    fc_free(run, s->votes);
    fc_cells_free(run, &s->cells);
    fc_rounded_free(run, &s->all);
    return FC_OK;
}

fc_status fc_nearly_nearest(fc_run *run, const fc_space *space, fc_method method, fc_ranked ranked,
                            fc_recall *recall) {
    fc_rows rows;
    fc_frame frame = {0};
    int32_t *stand_ins;
    const int64_t least = method == FC_ANY_METHOD ? LEAST_ROWS + ROWS_PER_NEIGHBOR * ranked.k : 16;
    recall->is_exact = true;
    recall->recall = 1;
    if (space->n_rows < least || !fc_sums_squares(space) || fc_dimensions(space) < LEAST_COLUMNS)
        return fc_nearest(run, space, space, method, ranked);
    FC_TRY(fc_thin_copies(run, space, ranked.k, &rows, &stand_ins));
    if (rows.count >= least) {
        fc_method probed = method;
        FC_TRY(fc_probe(run, &(fc_search_shape){rows, rows, ranked.k, INFINITY, .counts = false},
                        &probed, &frame));
    }
    if (frame.origin)
        FC_TRY(descend(&(descent){.run = run, .ranked = ranked}, &frame, rows, recall));
    if (recall->is_exact) {
        recall->recall = 1;
        FC_TRY(fc_search_exactly(run, (fc_k_search){rows, rows, method, ranked}));
    }
    FC_TRY(fc_list_late_copies(run, ranked, space->n_rows, stand_ins));
    FC_FREE_ALL(run, frame.origin, stand_ins, (void *)rows.rows);
    return FC_OK;
}
