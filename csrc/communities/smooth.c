/* Smoothing random places over a graph. It is akin to power iteration clustering (Lin and Cohen,
 * 2010), but the unit lengths and the spread are ours.
 *
 * In a step, each row moves to the weighted mean of its neighbours, less the mean of all rows by
 * degree, at unit length. The spread, `spread` times E (E'E) / n for the old places E, is then
 * taken off, which keeps the rows from all falling into a few directions, and the length is made 1
 * again. The spread changes slowly, and is worked out anew every RENEWAL steps.
 *
 * A row counts among its own neighbours with an eighth of their weight, or the two sides of a
 * bipartite graph would swap places for ever.
 *
 * A step costs O(ties). Sums go by fixed chunks, in order. */
#include "communities/smooth.h"

enum { CHUNK = 256, SQUARE = FC_PLACE * FC_PLACE, RENEWAL = 4, MOST_CHUNKS = 64 };

typedef struct {
    fc_smoothing step;
    fc_isa isa;
    float *push, *partial; /* SQUARE floats for each chunk */
    bool renews, renews_next;
    float moments[SQUARE];
    float *sums; /* FC_PLACE floats for each chunk */
} walk;

static void step_chunk(const walk *w, int64_t begin, int64_t end) {
    const int64_t at = begin * FC_PLACE, chunk = begin / CHUNK;
    if (w->renews)
        FC_KERNEL(w->isa, fc_places_times)(w->step.old + at, end - begin, w->moments, FC_PLACE,
                                           w->push + at);
    FC_KERNEL(w->isa, fc_smooth_rows)(&w->step, begin, end, w->sums + chunk * FC_PLACE);
    if (w->renews_next)
        FC_KERNEL(w->isa, fc_place_moments)(w->step.fresh + at, end - begin,
                                            w->partial + chunk * SQUARE);
}

static fc_status step_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    for (; begin < end; begin += CHUNK)
        step_chunk(context, begin, FC_MIN(begin + CHUNK, end));
    return FC_OK;
}

static void add_up(const float *parts, int64_t n_parts, int64_t width, double scale, float *out) {
    double sums[SQUARE] = {0};
    for (int64_t part = 0; part < n_parts; part++)
        for (int64_t c = 0; c < width; c++)
            sums[c] += parts[part * width + c];
    for (int64_t c = 0; c < width; c++)
        out[c] = (float)(sums[c] * scale);
}

fc_status fc_smooth(fc_run *run, const fc_ties *graph, int64_t n_steps, float spread,
                    const float *start, float **places) {
    const int64_t n = graph->n_rows, n_chunks = fc_ceil_div(n, CHUNK);
    /* With one task each, workers mostly get the same rows in each step, and find them cached. */
    const int64_t grain = CHUNK * FC_MIN(fc_ceil_div(n_chunks, fc_workers(run)), MOST_CHUNKS);
    walk w = {.step = {.graph = graph, .old = start}, .isa = run->isa};
    float *buffers[2];
    double volume = 0;
    for (int64_t row = 0; row < n; row++)
        volume += graph->degrees[row];
    FC_NEW(run, buffers[0], n * FC_PLACE);
    FC_NEW(run, buffers[1], n * FC_PLACE);
    FC_NEW_ZEROED(run, w.push, n * FC_PLACE);
    FC_NEW(run, w.partial, n_chunks * SQUARE);
    FC_NEW(run, w.sums, n_chunks * FC_PLACE);
    w.step.push = w.push;
    FC_TRY(fc_stage(run, "smoothing", n_steps));
    for (int64_t step = 0; step < n_steps; step++) {
        w.step.fresh = buffers[step % 2];
        w.renews = w.renews_next;
        w.renews_next = spread > 0 && step % RENEWAL == RENEWAL - 1;
        FC_TRY(fc_parallel_for(run, n, grain, step_rows, &w));
        add_up(w.sums, n_chunks, FC_PLACE, 1 / volume, w.step.mean);
        if (w.renews_next)
            add_up(w.partial, n_chunks, SQUARE, spread / (double)n, w.moments);
        w.step.old = w.step.fresh;
        FC_TRY(fc_advance(run, 1));
    }
    *places = w.step.fresh;
    FC_FREE_ALL(run, buffers[n_steps % 2], w.push, w.partial, w.sums);
    return FC_OK;
}
