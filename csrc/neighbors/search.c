/* Chooses the method of a neighbour search, and feeds it batches of queries that lie together. */
#include <math.h>

#include "base/sort.h"
#include "neighbors/methods.h"

/* Where the methods' times cross, by measurement. */
enum { TREE_COLUMNS = 16, TREE_COLUMNS_UNFILTERED = 48, ROWS_FOR_PIVOTS = 1024, FEW_QUERIES = 32 };

static fc_method choose_method(fc_rows rows, fc_rows queries, fc_method wanted) {
    const fc_space *space = rows.space;
    if (fc_is_matrix(space))
        return queries.space->layout == FC_SPARSE ? FC_LISTS : FC_SCAN;
    if (wanted == FC_SCAN || (wanted == FC_TREE && fc_can(space, FC_HAS_BOXES)) ||
        (wanted == FC_PIVOTS && fc_can(space, FC_HAS_PIVOTS)))
        return wanted;
    if (fc_can(space, FC_HAS_SET_JOIN) || fc_can(space, FC_HAS_POSTINGS))
        return FC_LISTS;
    if (queries.count <= FEW_QUERIES)
        return FC_SCAN;
    const int64_t most_columns = fc_sums_squares(space) ? TREE_COLUMNS : TREE_COLUMNS_UNFILTERED;
    if (fc_can(space, FC_HAS_BOXES) &&
        (space->metric->norm == FC_POWERS || fc_dimensions(space) <= most_columns))
        return FC_TREE;
    return fc_can(space, FC_HAS_PIVOTS) && rows.count >= ROWS_FOR_PIVOTS ? FC_PIVOTS : FC_SCAN;
}

fc_status fc_place_in_order(fc_run *run, fc_index *index, fc_rows rows) {
    index->n_blocks = fc_ceil_div(rows.count, FC_BLOCK);
    FC_NEW(run, index->rows, index->n_blocks * FC_BLOCK);
    FC_NEW(run, index->members, index->n_blocks);
    for (int64_t place = 0; place < index->n_blocks * FC_BLOCK; place++)
        index->rows[place] = fc_row_at(rows, FC_MIN(place, rows.count - 1));
    for (int64_t block = 0; block < index->n_blocks; block++)
        index->members[block] = fc_first_bits(rows.count - block * FC_BLOCK);
    return FC_OK;
}

fc_status fc_index_build(fc_run *run, fc_index *index, fc_rows rows, fc_rows queries, double radius,
                         fc_method method) {
    *index = (fc_index){.method = choose_method(rows, queries, method),
                        .space = rows.space,
                        .radius = radius,
                        .limit = fc_reduced_limit(rows.space, radius)};
    switch (index->method) {
    case FC_PIVOTS:
        return fc_pivots_build(run, index, rows);
    case FC_LISTS:
        return fc_lists_build(run, index, rows, FC_JOIN_AUTO);
    case FC_TREE:
        FC_TRY(fc_kdtree_build(run, &index->tree, rows.space, rows.rows, rows.count, FC_BLOCK));
        rows.rows = index->tree.panel.rows;
        return fc_place_in_order(run, index, rows);
    default:
        FC_TRY(fc_place_in_order(run, index, rows));
        return fc_panel_build(run, &index->panel, rows.space, index->rows, 0,
                              index->n_blocks * FC_BLOCK);
    }
}

fc_status fc_index_narrow(fc_run *run, fc_index *index, const fc_index *wide, fc_rows rows,
                          fc_rows queries, double radius, fc_method method) {
    fc_set_index *sets = NULL;
    if (wide && wide->sets)
        FC_TRY(fc_set_index_narrow(run, wide->sets, (fc_set_limit){radius, true}, queries.count,
                                   &sets));
    if (!sets)
        return fc_index_build(run, index, rows, queries, radius, method);
    *index = *wide;
    index->radius = radius;
    index->limit = fc_reduced_limit(rows.space, radius);
    index->sets = sets;
    index->borrows = true;
    return FC_OK;
}

void fc_index_free(fc_run *run, fc_index *index) {
    if (index->borrows) {
        fc_free(run, index->sets);
        *index = (fc_index){0};
    }
    if (index->sets)
        fc_set_index_free(run, index->sets);
    FC_FREE_ALL(run, index->rows, index->members);
    fc_kdtree_free(run, &index->tree);
    fc_panel_free(run, &index->panel);
    if (index->pivots)
        fc_pivots_free(run, index->pivots);
    if (index->lists)
        fc_lists_free(run, index->lists);
    *index = (fc_index){0};
}

void fc_start_batch(fc_walk *walk) {
    fc_batch *batch = &walk->batch;
    batch->active = batch->members;
    FC_FOR_EACH_BIT(slot, batch->members) {
        batch->limits[slot] = walk->index->limit;
        batch->tallies[slot] = 0;
    }
    if (walk->visitor->start)
        walk->visitor->start(walk->visitor->context, batch);
}

fc_status fc_finish_batch(fc_walk *walk) {
    const fc_visitor *visitor = walk->visitor;
    return visitor->finish ? visitor->finish(visitor->context, &walk->batch) : FC_OK;
}

static uint32_t empty_sets(const fc_space *space, const int32_t *rows, uint32_t among) {
    uint32_t empty = 0;
    FC_FOR_EACH_BIT(i, among) {
        empty |= (uint32_t)(space->sets.indptr[rows[i]] == space->sets.indptr[rows[i] + 1]) << i;
    }
    return empty;
}

/* Bisects the blocks, though nothing bounds them, so that the visitor can turn down long ranges. */
static fc_status walk_scan(fc_walk *walk) {
    const fc_index *index = walk->index;
    const int32_t *rows = walk->batch.rows;
    const bool skips_empty = fc_has_sets(index->space) && index->radius >= 1;
    struct {
        int64_t begin, end;
    } stack[64] = {{0, index->n_blocks}};
    if (skips_empty)
        walk->batch.active &= ~empty_sets(walk->queries, rows, walk->batch.active);
    for (int depth = 1; depth && walk->batch.active;) {
        const int64_t begin = stack[--depth].begin, end = stack[depth].end,
                      middle = (begin + end) / 2;
        uint32_t queries = fc_wanted(walk, UINT32_MAX, begin, end), near[FC_BLOCK];
        if (queries && end - begin > 1) {
            const bool lower_first = walk->home < middle;
            stack[depth + lower_first].begin = begin;
            stack[depth + lower_first].end = stack[depth + !lower_first].begin = middle;
            stack[depth + !lower_first].end = end;
            depth += 2;
        } else if (queries) {
            queries = FC_KERNEL(walk->run->isa, fc_scan_block)(walk, walk->queries, rows, queries,
                                                               begin, near);
            const uint32_t empty =
                skips_empty ? empty_sets(index->space, index->rows + begin * FC_BLOCK, UINT32_MAX)
                            : 0;
            FC_FOR_EACH_BIT(slot, empty ? queries : 0) {
                queries ^= (uint32_t)!(near[slot] &= ~empty) << slot;
            }
            if (empty)
                walk->batch.reduced = NULL;
            FC_TRY(fc_meet(walk, queries, begin, near));
        }
    }
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_index *index;
    const fc_visitor *visitor;
    fc_rows queries;
    bool is_self;
    uint64_t *homes; /* by query, once they are sorted by it; else NULL */
    double *scratch;
    int64_t scratch_size;
} search;

static fc_status find_leaves(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const search *s = context;
    const fc_kd_node *nodes = s->index->tree.nodes;
    for (int64_t i = begin; i < end; i++) {
        const int32_t row = fc_row_at(s->queries, i);
        const fc_kd_node *node = nodes;
        while (node->right)
            node = fc_coordinate(s->queries.space, row, node->column) <= node->split
                       ? node + 1
                       : nodes + node->right;
        s->homes[i] = (uint64_t)node->begin / FC_BLOCK;
    }
    return FC_OK;
}

static fc_status sort_by_home(search *s, int32_t *order) {
    const int64_t n = s->queries.count;
    FC_NEW(s->run, s->homes, n);
    if (s->index->method == FC_TREE) {
        FC_TRY(fc_parallel_for(s->run, n, 4096, find_leaves, s));
    } else {
        FC_TRY(fc_nearest_pivots(s->run, &s->index->pivots->panel, s->queries, order, NULL));
        for (int64_t i = 0; i < n; i++)
            s->homes[i] = (uint64_t)order[i];
    }
    for (int64_t i = 0; i < n; i++)
        order[i] = fc_row_at(s->queries, i);
    s->queries.rows = order;
    return fc_sort_by_key(s->run, s->homes, order, n);
}

static fc_status walk_batches(void *context, int64_t begin, int64_t end, int worker) {
    const search *s = context;
    const fc_index *index = s->index;
    double tile[FC_BLOCK * FC_BLOCK];
    fc_walk walk = {.run = s->run,
                    .tile = tile,
                    .index = index,
                    .queries = s->queries.space,
                    .visitor = s->visitor,
                    .batch.worker = worker,
                    .scratch = s->scratch + worker * s->scratch_size};
    for (int64_t first = begin; first < end; first += FC_BLOCK) {
        const int64_t block = walk.batch.block = s->is_self ? first / FC_BLOCK : -1;
        if (s->is_self)
            walk.home = index->pivots ? index->pivots->groups[block] : block;
        else if (s->homes)
            walk.home = (int64_t)s->homes[(first + FC_MIN(first + FC_BLOCK, end)) / 2];
        walk.batch.members = s->is_self ? index->members[block] : fc_first_bits(end - first);
        for (int slot = 0; slot < FC_BLOCK; slot++)
            walk.batch.rows[slot] = fc_row_at(s->queries, FC_MIN(first + slot, end - 1));
        fc_start_batch(&walk);
        FC_TRY(index->method == FC_TREE     ? FC_KERNEL(s->run->isa, fc_walk_tree)(&walk)
               : index->method == FC_PIVOTS ? FC_KERNEL(s->run->isa, fc_walk_pivots)(&walk)
                                            : walk_scan(&walk));
        FC_TRY(fc_finish_batch(&walk));
    }
    return FC_OK;
}

fc_status fc_search(fc_run *run, const char *stage, const fc_index *index, const fc_rows *queries,
                    const fc_visitor *visitor) {
    if (index->method == FC_LISTS)
        return fc_search_lists(run, stage, index, queries, visitor);
    const fc_rows own = {index->space, index->rows, index->n_blocks * FC_BLOCK};
    search s = {.run = run,
                .index = index,
                .visitor = visitor,
                .queries = queries ? *queries : own,
                .is_self = !queries};
    int32_t *order = NULL;
    if (queries && index->method != FC_SCAN) {
        FC_NEW(run, order, queries->count);
        FC_TRY(sort_by_home(&s, order));
    }
    s.scratch_size = FC_BLOCK * fc_dimensions(index->space) * 3 / 2;
    FC_NEW(run, s.scratch, s.scratch_size * fc_workers(run));
    const int64_t grain =
        FC_BLOCK * (index->method == FC_TREE ? 1 + 32 / fc_dimensions(index->space) : 1);
    FC_TRY(stage ? fc_parallel_stage(run, stage, s.queries.count, grain, walk_batches, &s)
                 : fc_parallel_for(run, s.queries.count, grain, walk_batches, &s));
    FC_FREE_ALL(run, s.scratch, s.homes, order);
    return FC_OK;
}
