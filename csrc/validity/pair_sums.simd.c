/* Reduces each tile of distances both ways while it is in cache. See pair_sums.c. */
#include "validity/pair_sums.h"

#include "validity/line_sums.h"

enum { BLOCK = FC_PAIR_BLOCK, LINES = FC_SCORE_LINES, STRIDE = FC_SCORE_STRIDE };

FC_INLINE fc_meeting *meetings_of(const fc_pair_job *job, int64_t strip) {
    return job->meetings + (strip - job->first_strip) * job->n_blocks;
}

FC_INLINE void close_foreign(fc_tally *tally, int64_t from, int64_t to, double size) {
    for (int64_t i = from; i < to; i++) {
        const double mean = tally->open[i] / size;
        tally->others[i] += tally->open[i];
        tally->nearest[i] = FC_MIN(mean, tally->nearest[i]);
        tally->open[i] = 0;
    }
}

/* The cluster has ended for rows [from, to) of the block that begins at place `base`. */
static void close_cluster(const fc_pair_job *job, int64_t cluster, fc_tally *tally, int64_t base,
                          int64_t from, int64_t to) {
    const int64_t *span = job->grouping->starts + cluster;
    const int64_t first = FC_MIN(FC_MAX(span[0] - base, from), to);
    const int64_t last = FC_MIN(FC_MAX(span[1] - base, from), to);
    close_foreign(tally, from, first, (double)(span[1] - span[0]));
    for (int64_t i = first; i < last; i++) {
        job->sums->own[base + i] = tally->open[i];
        tally->open[i] = 0;
    }
    close_foreign(tally, last, to, (double)(span[1] - span[0]));
}

/* The tile's lines are places [top, bottom), and its columns are places [begin, end). */
typedef struct {
    const double *cells;
    int64_t base; /* of the strip */
    int64_t top, bottom, begin, end;
} tile;

static void sum_lines(const fc_pair_job *job, const tile *t, fc_meeting *meeting) {
    const int64_t base = t->base;
    for (int64_t from = t->begin, to; from < t->end; from = to) {
        const int64_t cluster = job->cluster_at[from], stop = job->grouping->starts[cluster + 1];
        double *out = from == t->begin ? meeting->head : meeting->rest.open;
        const double *line = t->cells + (from - t->begin);
        to = FC_MIN(stop, t->end);
        for (int64_t place = t->top; place < t->bottom; place++, line += STRIDE)
            out[place - base] = to - from == BLOCK ? fc_line_sum(line, BLOCK, 0, false)
                                                   : fc_line_sum(line, to - from, 0, false);
        if (from > t->begin && to == stop)
            close_cluster(job, cluster, &meeting->rest, base, t->top - base, t->bottom - base);
    }
}

static void sum_columns(const fc_pair_job *job, const tile *t, fc_tally *tally) {
    enum { VECTORS = 4 };
    const int64_t width = t->end - t->begin;
    for (int64_t from = t->top, to; from < t->bottom; from = to) {
        const int64_t cluster = job->cluster_at[from], stop = job->grouping->starts[cluster + 1];
        to = FC_MIN(stop, t->bottom);
        for (int64_t column = 0; column < width; column += VECTORS * VD_LANES) {
            const double *cells = t->cells + (from - t->top) * STRIDE + column;
            vd totals[VECTORS];
            for (int v = 0; v < VECTORS; v++)
                totals[v] = vd_load(tally->open + column + v * VD_LANES);
            for (int64_t place = from; place < to; place++, cells += STRIDE)
                for (int v = 0; v < VECTORS; v++)
                    totals[v] = vd_add(totals[v], vd_load(cells + v * VD_LANES));
            for (int v = 0; v < VECTORS; v++)
                vd_store(tally->open + column + v * VD_LANES, totals[v]);
        }
        if (to == stop)
            close_cluster(job, cluster, tally, t->begin, 0, width);
    }
}

/* Whether it is a whole tile between two clusters, and does not end that of its lines. */
static bool is_plain(const fc_pair_job *job, const tile *t) {
    const int32_t *cluster_at = job->cluster_at;
    return t->end - t->begin == BLOCK && cluster_at[t->begin] == cluster_at[t->end - 1] &&
           cluster_at[t->top] == cluster_at[t->bottom];
}

/* The two sums above in one pass, with the same bits. */
static void sum_both_ways(const double *cells, double *by_line, double *by_column) {
    enum { ROWS = FC_GROUP_VECTORS > 2 ? 2 : 4 };
    for (int top = 0; top < LINES; top += ROWS, cells += ROWS * STRIDE) {
        vd strands[ROWS][FC_GROUP_VECTORS];
        for (int r = 0; r < ROWS; r++)
            for (int v = 0; v < FC_GROUP_VECTORS; v++)
                strands[r][v] = vd_zero();
        for (int left = 0; left < BLOCK; left += FC_GROUP) {
            FC_UNROLL for (int v = 0; v < FC_GROUP_VECTORS; v++) {
                vd total = vd_load(by_column + left + v * VD_LANES);
                FC_UNROLL for (int r = 0; r < ROWS; r++) {
                    const vd distances = vd_load(cells + r * STRIDE + left + v * VD_LANES);
                    total = vd_add(total, distances);
                    strands[r][v] = vd_add(strands[r][v], distances);
                }
                vd_store(by_column + left + v * VD_LANES, total);
            }
        }
        FC_UNROLL for (int r = 0; r < ROWS; r++) by_line[top + r] = fc_sum_strands(strands[r]);
    }
}

static double sum_squares(const tile *t, double shift) {
    double total = 0;
    for (int64_t place = t->top; place < t->bottom; place++) {
        const int64_t from = FC_MAX(t->begin, place + 1);
        const double *line = t->cells + (place - t->top) * STRIDE + (from - t->begin);
        total += fc_line_sum(line, t->end - from, shift, true);
    }
    return total;
}

fc_status FC_SIMD(fc_meet_block)(const fc_pair_job *job, int64_t strip, int64_t block, int worker) {
    const fc_panel *panel = &job->panel.rows.plain;
    const int64_t last = FC_MIN((strip + 1) * BLOCK, panel->count);
    /* On the stack: workers' tiles that lie side by side in one block slow each other. */
    _Alignas(64) double cells[LINES * STRIDE];
    double squares = 0;
    bool sums_alone = !job->sums->wants_squares;
    tile t = {cells, strip * BLOCK, 0, 0, block * BLOCK, FC_MIN((block + 1) * BLOCK, panel->count)};
    fc_meeting *meeting = meetings_of(job, strip) + block;
    if (job->grouping->starts[job->cluster_at[t.begin] + 1] < t.end)
        for (int i = 0; i < BLOCK; i++) {
            meeting->rest.open[i] = meeting->rest.others[i] = 0;
            meeting->rest.nearest[i] = INFINITY;
        }
    if (t.end - t.begin < BLOCK) /* sum_columns reads past a short line */
        memset(cells, 0, LINES * STRIDE * sizeof *cells);

    const fc_score_block places = {&job->panel, (t.base + last) / 2, t.begin, t.end, worker};
    FC_SIMD(fc_open_block)(&places);
    for (t.top = strip * BLOCK; t.top < last; t.top = t.bottom) {
        t.bottom = FC_MIN(t.top + LINES, last);
        double *by_line = meeting->head + (t.top - t.base), *by_column = job->tallies[block].open;
        const bool plain = block > strip && is_plain(job, &t);
        /* Close pairs come in crowds, so after one refusal it isn't asked again. */
        if (plain && sums_alone &&
            (sums_alone = FC_SIMD(fc_score_sums)(&places, t.top, by_line, by_column)))
            continue;
        FC_SIMD(fc_score_tile)(&places, t.top, t.bottom, cells);
        if (plain) {
            sum_both_ways(cells, by_line, by_column);
        } else {
            sum_lines(job, &t, meeting);
            if (block > strip)
                sum_columns(job, &t, job->tallies + block);
        }
        if (job->sums->wants_squares)
            squares += sum_squares(&t, job->sums->shift);
        if (fc_dimensions(panel->space) > 64 || !fc_has_coordinates(panel->space))
            FC_TRY(fc_check(job->run));
    }
    if (job->sums->wants_squares)
        job->squares[block] += squares;
    return FC_OK;
}

void FC_SIMD(fc_close_strip)(const fc_pair_job *job, int64_t strip) {
    const int64_t n = job->panel.rows.plain.count, base = strip * BLOCK,
                  count = FC_MIN(BLOCK, n - base);
    fc_tally *tally = job->tallies + strip;
    for (int64_t block = strip; block < job->n_blocks; block++) {
        const fc_meeting *meeting = meetings_of(job, strip) + block;
        const int64_t cluster = job->cluster_at[block * BLOCK];
        const int64_t stop = job->grouping->starts[cluster + 1];
        const int64_t end = FC_MIN((block + 1) * BLOCK, n);
        for (int64_t i = 0; i < count; i++)
            tally->open[i] += meeting->head[i];
        if (stop <= end)
            close_cluster(job, cluster, tally, base, 0, count);
        if (stop < end)
            for (int64_t i = 0; i < count; i++) {
                tally->open[i] = meeting->rest.open[i];
                tally->others[i] += meeting->rest.others[i];
                tally->nearest[i] = FC_MIN(meeting->rest.nearest[i], tally->nearest[i]);
            }
    }
    memcpy(job->sums->others + base, tally->others, (size_t)count * sizeof(double));
    memcpy(job->sums->nearest + base, tally->nearest, (size_t)count * sizeof(double));
}
