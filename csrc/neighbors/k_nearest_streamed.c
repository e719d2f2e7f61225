/* The k nearest of many rows to a few queries, in one pass and with no copy of the table.
 *
 * Threads take blocks of rows, which they filter while these are in the cache: by the join, by the
 * sieve, or by exact tiles. All feed one list for each query, whose farthest is the limit for later
 * blocks. A list is in the order of (distance, row), so the order of the blocks doesn't show. */
#include "neighbors/k_nearest.h"
#include "neighbors/ranking.h"
#include "neighbors/sieve.h"

enum { ROWS_PER_LISTED = 8, LEAST_ROWS = 1024, SIEVE_COLUMNS = 8 };
enum { BLOCK_CELLS = 1 << 17, MOST_BLOCK_ROWS = 2048, JOIN_CELLS = 1 << 19, MOST_FINDS = 256 };

typedef struct stream stream;

/* What a worker knows of the lists, and the pairs that it has for them. */
typedef struct {
    stream *stream;
    double *limits; /* reduced, by position */
    int32_t positions[MOST_FINDS], rows[MOST_FINDS];
    double distances[MOST_FINDS];
    int64_t count;
} finds;

struct stream {
    fc_run *run;
    fc_rows queries, among;
    fc_status (*search_block)(finds *f, fc_rows block);
    int64_t block_size, n_slots, n_wanted;
    fc_ranked lists;
    atomic_bool locked;
    fc_prepared rounded_queries;
    fc_sieve sieve;
};

static double limit_of(const stream *s, int64_t position) {
    const double farthest = *fc_ranking_of(s->lists, position, s->n_wanted).distances;
    return fc_with_ties(fc_about_reduced(s->among.space, farthest));
}

static void hand_over(finds *f) {
    stream *s = f->stream;
    if (!f->count)
        return;
    fc_lock(&s->locked);
    for (int64_t i = 0; i < f->count; i++) {
        const int32_t position = f->positions[i];
        if (s->n_wanted == s->lists.k || f->rows[i] != fc_row_at(s->queries, position))
            fc_rank(fc_ranking_of(s->lists, position, s->n_wanted), f->distances[i], f->rows[i]);
        f->limits[position] = limit_of(s, position);
    }
    fc_unlock(&s->locked);
    f->count = 0;
}

static void add_find(finds *f, int64_t position, int32_t row, double distance) {
    f->positions[f->count] = (int32_t)position;
    f->rows[f->count] = row;
    f->distances[f->count] = distance;
    if (++f->count == MOST_FINDS)
        hand_over(f);
}

static fc_rows part_of(fc_rows block, int64_t first, int64_t size) {
    return (fc_rows){block.space, block.rows + first, FC_MIN(size, block.count - first)};
}

static fc_status by_tiles(finds *f, fc_rows block) {
    const stream *s = f->stream;
    double tile[FC_SIEVE_QUERIES * FC_SIEVE_ROWS];
    const int64_t width = FC_MIN(fc_tile_width(block.space), FC_SIEVE_ROWS);
    fc_panel panel;
    FC_TRY(fc_panel_init(s->run, &panel, block.space, width));
    for (int64_t first = 0; first < block.count; first += width) {
        const fc_rows part = part_of(block, first, width);
        fc_panel_pack(&panel, part.rows, 0, part.count);
        fc_reduced_tile(s->run, s->queries.space, s->queries.rows, 0, s->queries.count, &panel, 0,
                        part.count, tile, width);
        for (int64_t q = 0; q < s->queries.count; q++)
            for (int64_t i = 0; i < part.count; i++)
                if (tile[q * width + i] <= f->limits[q])
                    add_find(f, q, part.rows[i], fc_finish(block.space, tile[q * width + i]));
        hand_over(f);
        FC_TRY(fc_check(s->run));
    }
    fc_panel_free(s->run, &panel);
    return FC_OK;
}

static fc_status by_sieve(finds *f, fc_rows block) {
    const stream *s = f->stream;
    const fc_frame *frame = &s->sieve.frame;
    float *scratch, reach[FC_SIEVE_QUERIES];
    FC_NEW_ZEROED(s->run, scratch, FC_SIEVE_GROUP * fc_sieve_stride(frame));
    for (int64_t first = 0; first < block.count; first += FC_SIEVE_ROWS) {
        const fc_rows part = part_of(block, first, FC_SIEVE_ROWS);
        enum { MOST = FC_SIEVE_QUERIES * FC_SIEVE_ROWS };
        uint64_t open[FC_SIEVE_QUERIES];
        int32_t positions[MOST], queries[MOST], rows[MOST], count = 0;
        double reduced[MOST];
        for (int64_t q = 0; q < s->queries.count; q++)
            reach[q] = fc_reach(frame, f->limits[q]);
        FC_KERNEL(s->run->isa, fc_sift_rows)(&s->sieve, reach, part, scratch, open);
        for (int32_t q = 0; q < s->queries.count; q++)
            for (; open[q]; open[q] &= open[q] - 1) {
                positions[count] = q;
                queries[count] = fc_row_at(s->queries, q);
                rows[count++] = part.rows[fc_lowest_bit(open[q])];
            }
        if (!count)
            continue;
        fc_measure_pairs(s->run, s->queries.space, queries, block.space, rows, count, reduced);
        for (int32_t i = 0; i < count; i++)
            add_find(f, positions[i], rows[i], fc_finish(block.space, reduced[i]));
        hand_over(f);
    }
    fc_free(s->run, scratch);
    return FC_OK;
}

static fc_status by_join(finds *f, fc_rows block) {
    const stream *s = f->stream;
    const int64_t k = s->lists.k;
    fc_ranked found = {.k = k};
    fc_prepared rows;
    FC_NEW(s->run, found.distances, s->queries.count * k);
    FC_NEW(s->run, found.rows, s->queries.count * k);
    FC_TRY(fc_prepare(s->run, &s->rounded_queries.rounded.frame, block, 0, &rows));
    FC_TRY(fc_top_k(s->run, &(fc_top_k_search){&rows, &s->rounded_queries, .limits = f->limits},
                    found));
    for (int64_t q = 0; q < s->queries.count; q++)
        for (int64_t at = q * k; at < (q + 1) * k && found.rows[at] >= 0; at++)
            add_find(f, q, found.rows[at], found.distances[at]);
    hand_over(f);
    fc_prepared_free(s->run, &rows);
    FC_FREE_ALL(s->run, found.distances, found.rows);
    return FC_OK;
}

/* Blocks come scattered, so that sorted rows can't each be nearer than all before them. */
static fc_status take_block(void *context, int64_t slot, int64_t end, int worker) {
    (void)end, (void)worker;
    stream *s = context;
    const int64_t step = (int64_t)((double)s->n_slots * 0.618) | 1;
    const int64_t first = slot * step % s->n_slots * s->block_size;
    const int64_t count = FC_MIN(s->block_size, s->among.count - first);
    if (count <= 0)
        return FC_OK;
    finds f = {.stream = s};
    int32_t *rows;
    FC_NEW(s->run, rows, count);
    FC_NEW(s->run, f.limits, s->queries.count);
    for (int64_t i = 0; i < count; i++)
        rows[i] = fc_row_at(s->among, first + i);
    fc_lock(&s->locked);
    for (int64_t q = 0; q < s->queries.count; q++)
        f.limits[q] = limit_of(s, q);
    fc_unlock(&s->locked);
    FC_TRY(s->search_block(&f, (fc_rows){s->among.space, rows, count}));
    FC_FREE_ALL(s->run, rows, f.limits);
    return FC_OK;
}

static fc_status choose_filter(stream *s, const fc_frame *frame) {
    const int64_t d = fc_dimensions(s->among.space);
    s->block_size = FC_MIN(fc_round_up(1 + BLOCK_CELLS / d, FC_SIEVE_ROWS), MOST_BLOCK_ROWS);
    s->search_block = by_tiles;
    if (frame) {
        s->block_size = fc_round_up(FC_MAX(JOIN_CELLS / d, 4 * ROWS_PER_LISTED * s->lists.k), 32);
        s->search_block = by_join;
        return fc_prepare(s->run, frame, s->queries, 0, &s->rounded_queries);
    }
    if (fc_sums_squares(s->among.space) && d >= SIEVE_COLUMNS) {
        s->search_block = by_sieve;
        s->sieve.queries = s->queries;
        FC_TRY(fc_frame_around(s->run, s->among, &s->sieve.frame));
        FC_NEW_ZEROED(s->run, s->sieve.placed, s->queries.count * fc_sieve_stride(&s->sieve.frame));
        FC_KERNEL(s->run->isa, fc_place_queries)(&s->sieve);
    }
    return FC_OK;
}

/* Each block finds some rows that later ones displace, so the lists must be short beside the table.
 */
bool fc_streaming_pays(const fc_k_search *search) {
    const int64_t n = search->among.count;
    return fc_has_coordinates(search->among.space) && n >= LEAST_ROWS &&
           (search->ranked.k + 1) * search->queries.count <= n / ROWS_PER_LISTED;
}

fc_status fc_k_nearest_streamed(fc_run *run, const fc_k_search *search, const fc_frame *frame) {
    const int64_t k = search->ranked.k, n_queries = search->queries.count;
    stream s = {run, search->queries, search->among, .n_slots = 1, .lists.k = k};
    s.n_wanted = k - (s.queries.space == s.among.space);
    FC_NEW(run, s.lists.distances, n_queries * k);
    FC_NEW(run, s.lists.rows, n_queries * k);
    fc_put_queries_first(s.lists, s.queries);
    for (int64_t q = 0; q < n_queries; q++)
        fc_clear_ranking(fc_ranking_of(s.lists, q, s.n_wanted));
    FC_TRY(choose_filter(&s, frame));
    while (s.n_slots * s.block_size < s.among.count)
        s.n_slots *= 2;
    FC_TRY(fc_parallel_stage(run, FC_NEAREST_STAGE, s.n_wanted ? s.n_slots : 0, 1, take_block, &s));
    for (int64_t q = 0; q < n_queries; q++)
        fc_sort_ranking(fc_ranking_of(s.lists, q, s.n_wanted));
    fc_hand_in(s.queries, s.lists, search->ranked);
    fc_prepared_free(run, &s.rounded_queries);
    FC_FREE_ALL(run, s.lists.distances, s.lists.rows, s.sieve.frame.origin, s.sieve.placed);
    return FC_OK;
}
