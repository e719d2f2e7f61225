/* Boruvka's method for sets and sparse points. A row that asks meets all rows: by the bounds of
 * postings where the metric has them, and else by the tile kernel, which takes many rows for the
 * price of one. Since that costs the same at any limit, it finds the row's first exit however long.
 */
#include "neighbors/postings.h"
#include "spanning/boruvka.h"

enum { LINES = 16, WIDTH = 256 };

typedef struct {
    const fc_forest *forest;
    fc_panel panel;
    fc_postings postings;
    int32_t *positions, *rows; /* of those that ask */
} exit_lines;

static fc_status scan_tiles(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const exit_lines *l = context;
    const fc_forest *f = l->forest;
    double tile[LINES][WIDTH];
    fc_exit best[LINES];
    for (int64_t i = begin; i < end; i++)
        best[i - begin] = fc_exit_of(f, l->positions[i]);
    for (int32_t first = 0; first < f->rows.count; first += WIDTH) {
        const int64_t width = FC_MIN(WIDTH, f->rows.count - first);
        fc_tile(f->run, f->rows.space, l->rows, begin, end - begin, &l->panel, first, first + width,
                *tile, WIDTH);
        for (int64_t i = 0; i < end - begin; i++) {
            const int32_t from = l->positions[begin + i];
            for (int32_t at = 0; at < width; at++)
                if ((tile[i][at] <= best[i].length) & (f->owners[first + at] != f->owners[from]))
                    fc_offer_exit(f, from, first + at, tile[i][at], &best[i]);
        }
        FC_TRY(fc_check(f->run));
    }
    for (int64_t i = begin; i < end; i++)
        fc_settle_search(f, l->positions[i], best[i - begin], INFINITY);
    return FC_OK;
}

/* Lists in p->places the rows that might beat the exit. */
static int64_t list_rivals(const fc_forest *f, const fc_products *p, int32_t from, fc_exit best) {
    const int64_t n_open = fc_places_maybe_within(p, fc_reduced_to_beat(f, from, best));
    int64_t count = 0;
    for (int64_t i = 0; i < n_open; i++) {
        const int32_t to = p->places[count] = p->places[i];
        count += (f->owners[to] != f->owners[from]) & (f->cores[to] <= best.length);
    }
    return count;
}

static void offer(const fc_forest *f, int32_t from, int32_t to, fc_exit *best) {
    const fc_space *space = f->rows.space;
    fc_offer_exit(f, from, to,
                  fc_distance(space, fc_row_at(f->rows, from), space, fc_row_at(f->rows, to)),
                  best);
}

/* The rival that looks best is measured first, and usually rules out the others. */
static fc_status scan_products(void *context, int64_t query, const fc_products *p, int worker) {
    (void)worker;
    const exit_lines *l = context;
    const fc_forest *f = l->forest;
    const int32_t from = l->positions[query];
    const double unit = p->index->scale * p->index->scale;
    fc_exit best = fc_exit_of(f, from);
    int64_t count = list_rivals(f, p, from, best);
    if (count > 2) {
        int32_t likeliest = p->places[0];
        double least = INFINITY;
        for (const int32_t *to = p->places; to < p->places + count; to++) {
            const double square = p->square + p->index->squares[*to] - 2 * p->dots[*to];
            if (square >= least)
                continue;
            const double core = unit * fc_about_reduced(f->rows.space, f->cores[*to]);
            likeliest = core < least ? *to : likeliest;
            least = FC_MIN(least, FC_MAX(square, core));
        }
        offer(f, from, likeliest, &best);
        count = list_rivals(f, p, from, best);
    }
    for (int64_t i = 0; i < count; i++) {
        offer(f, from, p->places[i], &best);
        if (i % 256 == 255)
            FC_TRY(fc_check(f->run));
    }
    fc_settle_search(f, from, best, INFINITY);
    return FC_OK;
}

static fc_status search_lines(void *context, fc_forest *f) {
    exit_lines *l = context;
    int64_t count = 0;
    l->forest = f;
    for (int32_t position = 0; position < f->rows.count; position++) {
        l->rows[count] = fc_row_at(f->rows, l->positions[count] = position);
        count += fc_asks(f, position);
    }
    if (l->panel.space || !count)
        return fc_parallel_for(f->run, count, LINES, scan_tiles, l);
    return fc_postings_join(f->run, NULL, &l->postings, (fc_rows){f->rows.space, l->rows, count},
                            scan_products, l);
}

fc_status fc_span_by_lines(fc_run *run, const fc_spanning *job, fc_edges *edges) {
    const fc_rows rows = job->rows;
    const bool has_postings = fc_can(rows.space, FC_HAS_POSTINGS);
    exit_lines l = {0};
    fc_forest forest = {run, rows, .lists = {.k = job->n_listed}};
    FC_TRY(fc_list_nearest(&forest, NULL));
    FC_TRY(has_postings ? fc_postings_build(run, rows, &l.postings)
                        : fc_panel_build(run, &l.panel, rows.space, rows.rows, 0, rows.count));
    FC_NEW(run, l.positions, rows.count);
    FC_NEW(run, l.rows, rows.count);
    FC_TRY(fc_grow_forest(&forest, job, &(fc_searcher){&l, search_lines, 0.5}, edges));
    FC_FREE_ALL(run, l.positions, l.rows);
    fc_postings_free(run, &l.postings);
    fc_panel_free(run, &l.panel);
    return FC_OK;
}
