/* See gap_table.h. */
#include "linkage/gap_table.h"

#include <string.h>

#include "neighbors/plan.h"

enum { LEAST_COLUMNS = 48, SITES_PER_COLUMN = 8, MOST_SITES = 8192 };
enum { FEW_SITES = 1536, FEW_SITES_WITH_MEANS = 4096, FEW_SITES_COLUMNS = 32 };
enum { PROBES = 16, MOST_IN_DOUBT = 16, COLUMNS_PER_CHECK = 1 << 20 };
#define UNDERFLOW_SLACK 0x1p-60

typedef struct {
    fc_run *run;
    const fc_gap_table *table;
    fc_rounded rounded;
    int32_t *panels; /* by worker */
} filling;

static fc_status fill_strip(void *context, int64_t number, int64_t end, int worker) {
    (void)end;
    const filling *job = context;
    const int64_t first = job->table->width - (number + 1) * FC_TABLE_STRIP; /* longest first */
    return FC_KERNEL(job->run->dots_isa,
                     fc_fill_strip)(job->run, job->table, &job->rounded, first,
                                    job->panels + worker * FC_TABLE_STRIP * job->rounded.n_words);
}

static fc_status fill(fc_run *run, fc_gap_table *t, const fc_sites *sites) {
    const fc_space space =
        fc_euclidean_space((fc_points){sites->anchors, sites->count, sites->n_columns, false});
    filling job = {.run = run, .table = t};
    fc_frame frame;
    FC_TRY(fc_frame_around(run, fc_all_rows(&space), &frame));
    FC_TRY(fc_round_rows(run, &frame, fc_all_rows(&space), &job.rounded));
    FC_NEW(run, job.panels, fc_workers(run) * FC_TABLE_STRIP * job.rounded.n_words);
    FC_TRY(fc_parallel_for(run, t->width / FC_TABLE_STRIP, 1, fill_strip, &job));
    t->scale = frame.scale;
    for (int64_t site = 0; site < sites->count; site++) {
        t->most_error = FC_MAX(t->most_error, job.rounded.roundings[site].error);
        t->most_square = FC_MAX(t->most_square, job.rounded.roundings[site].square);
    }
    fc_rounded_free(run, &job.rounded);
    FC_FREE_ALL(run, frame.origin, job.panels);
    return FC_OK;
}

/* Clusters too tight for 16 bits leave their rows in doubt, and a tree does better with those. */
static bool is_too_rough(const fc_run *run, const fc_gap_table *t, const fc_sites *sites) {
    const int64_t d = sites->n_columns, n = sites->count;
    int64_t n_in_doubt = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        const int32_t site = (int32_t)(fc_mix(probe) % n);
        const float least =
            FC_KERNEL(run->isa, fc_score_line)(t, fc_gap_line(t, site), 0, NULL, t->scores);
        FC_KERNEL(run->isa, fc_list_scores)(t->scores, n, least, t->listed);
        const double square = fc_squared_gap(sites->anchors + site * d, NULL,
                                             sites->anchors + t->listed[0] * d, NULL, d);
        n_in_doubt += FC_KERNEL(run->isa, fc_list_scores)(t->scores, n,
                                                          fc_table_reach(t, square, 1), t->listed);
    }
    return n_in_doubt > PROBES * MOST_IN_DOUBT;
}

/* For few sites a table also beats a tree that prunes badly, and for more where a cluster has
 * several, as it searches from each. In few columns the flat index beats both. */
static fc_status table_pays(fc_run *run, const fc_sites *sites, bool has_means, bool *pays) {
    const int64_t n = sites->count, d = sites->n_columns;
    *pays = d >= LEAST_COLUMNS && n <= FC_MIN(SITES_PER_COLUMN * d, MOST_SITES);
    if (*pays || d < FEW_SITES_COLUMNS || n > (has_means ? FEW_SITES_WITH_MEANS : FEW_SITES))
        return FC_OK;
    const fc_space space = fc_euclidean_space((fc_points){sites->anchors, n, d, false});
    const fc_search_shape shape = {fc_all_rows(&space), fc_all_rows(&space), 2, INFINITY,
                                   .merges = true};
    fc_method method = FC_ANY_METHOD;
    fc_frame frame;
    FC_TRY(fc_probe(run, &shape, &method, &frame));
    *pays = frame.origin != NULL;
    fc_free(run, frame.origin);
    return FC_OK;
}

/* An odd number of cache lines spreads a column over all of the cache. */
static int64_t stride_for(int64_t capacity) {
    return fc_round_up(capacity, FC_TABLE_STRIP) + FC_TABLE_STRIP / 2;
}

fc_status fc_gap_table_open(fc_run *run, fc_gap_table *t, const fc_sites *sites, int64_t n_means,
                            int64_t most_bytes) {
    const double stride = (double)stride_for(sites->count + n_means);
    bool pays = false;
    if (stride * stride * sizeof *t->cells <= (double)most_bytes)
        FC_TRY(table_pays(run, sites, n_means > 0, &pays));
    *t = (fc_gap_table){.n_sites = sites->count, .capacity = sites->count + n_means};
    return pays && sites->count >= FC_TABLE_STRIP ? fc_gap_table_build(run, t, sites, n_means)
                                                  : FC_OK;
}

fc_status fc_gap_table_build(fc_run *run, fc_gap_table *t, const fc_sites *sites, int64_t n_means) {
    const int64_t n = sites->count;
    *t = (fc_gap_table){.n_sites = n, .capacity = n + n_means};
    t->stride = stride_for(t->capacity);
    FC_NEW_ZEROED(run, t->cells, t->stride * t->stride);
    FC_NEW(run, t->barred, t->stride);
    FC_NEW(run, t->log, n);
    FC_NEW(run, t->changed, t->capacity);
    FC_NEW(run, t->seen, t->capacity);
    FC_NEW(run, t->scores, fc_workers(run) * t->stride);
    FC_NEW(run, t->listed, fc_workers(run) * t->stride);
    fc_gap_table_rewind(t);
    FC_TRY(fill(run, t, sites));
    if (is_too_rough(run, t, sites))
        fc_gap_table_close(run, t);
    return FC_OK;
}

void fc_gap_table_close(fc_run *run, fc_gap_table *t) {
    FC_FREE_ALL(run, t->cells, t->barred, t->log, t->changed, t->seen, t->scores, t->listed);
    *t = (fc_gap_table){0};
}

void fc_gap_table_rewind(fc_gap_table *t) {
    t->clock = 0;
    t->width = fc_round_up(t->n_sites, FC_TABLE_STRIP);
    memset(t->changed, 0, t->capacity * sizeof *t->changed);
    memset(t->seen, 0, t->capacity * sizeof *t->seen);
    for (int64_t point = 0; point < t->stride; point++)
        t->barred[point] = point < t->n_sites ? 0 : INFINITY;
}

const float *fc_gap_line(const fc_gap_table *t, int32_t point) {
    enum { BATCH = 256 };
    float *line = t->cells + point * t->stride;
    const float *column = t->cells + point;
    const int32_t seen = t->seen[point], last_mean = (int32_t)FC_MIN(t->width, t->capacity);
    /* Where there are means only they change, and they may be fewer than the ticks. */
    const bool by_means = t->capacity > t->n_sites && last_mean - t->n_sites < t->clock - seen;
    const int32_t last = by_means ? last_mean : t->clock;
    for (int32_t at = by_means ? (int32_t)t->n_sites : seen; at < last;) {
        int32_t newer[BATCH], count = 0;
        for (const int32_t end = FC_MIN(at + BATCH, last); at < end; at++) {
            newer[count] = by_means ? at : t->log[at];
            count += by_means ? t->changed[at] > seen : t->changed[t->log[at]] == at + 1;
        }
        for (int32_t i = 0; i < count; i++)
            line[newer[i]] = column[newer[i] * t->stride];
    }
    t->seen[point] = t->clock;
    return line;
}

/* The factors allow for four roundings in float32. */
fc_blend fc_blend_of(const fc_gap_table *t, double share, double square) {
    const double less = share * (1 - share) * (square + 1e-300) * t->scale * t->scale;
    return (fc_blend){(float)((1 - share) * (1 - 0x1.4p-22)), (float)(share * (1 - 0x1.4p-22)),
                      (float)FC_MIN(less * (1 + 0x1p-22) + UNDERFLOW_SLACK, 1e38)};
}

static void log_change(fc_gap_table *t, int32_t point) {
    t->log[t->clock++] = point;
    t->changed[point] = t->seen[point] = t->clock;
}

void fc_gap_table_blend(const fc_run *run, fc_gap_table *t, int32_t into, int32_t a, int32_t b,
                        fc_blend blend) {
    float *line = t->cells + into * t->stride;
    t->width = FC_MAX(t->width, fc_round_up(into + 1, FC_TABLE_STRIP));
    FC_KERNEL(run->isa, fc_blend_lines)(fc_gap_line(t, a), fc_gap_line(t, b), blend, t->width,
                                        line);
    line[into] = FC_OWN_GAP;
    log_change(t, into);
}

void fc_gap_table_take_greater(fc_gap_table *t, int32_t kept, int32_t joining) {
    const float *own = fc_gap_line(t, kept), *other = fc_gap_line(t, joining);
    float *line = t->cells + kept * t->stride;
    for (int64_t point = 0; point < t->width; point++)
        line[point] = FC_MAX(own[point], other[point]);
    log_change(t, kept);
    fc_gap_table_remove(t, joining);
}

/* fc_upper_bound backwards, then fc_lower_bound. An infinite error leaves 0. */
float fc_least_cell(const fc_gap_table *t, double square) {
    const double errors = 2.0 * t->most_error, shrunk = 6.0 * FC_SQUARE_SHRINKING * t->most_square;
    const double rounded = FC_MAX(sqrt(square) * (1 - 0x1p-18) - errors, 0);
    const double length = FC_MAX(sqrt(FC_MAX(rounded * rounded - shrunk, 0)) - errors, 0);
    return (float)(length * length * (1 - 0x1p-16));
}

typedef struct {
    const fc_run *run;
    const fc_gap_table *table;
    const fc_blended_pair *pairs;
} merging;

static fc_status read_lines(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const merging *job = context;
    for (const fc_blended_pair *p = job->pairs + begin; p < job->pairs + end; p++)
        fc_gap_line(job->table, p->kept), fc_gap_line(job->table, p->joining);
    return FC_OK;
}

/* A new line gets its bounds with the earlier new points from its own cells for their parts. */
static fc_status blend_pairs(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const merging *job = context;
    const fc_gap_table *t = job->table;
    for (const fc_blended_pair *p = job->pairs + begin; p < job->pairs + end; p++) {
        float *line = t->cells + p->kept * t->stride;
        FC_KERNEL(job->run->isa, fc_blend_lines)(line, t->cells + p->joining * t->stride, p->blend,
                                                 t->width, line);
        line[p->kept] = FC_OWN_GAP;
        for (const fc_blended_pair *q = job->pairs; q < p; q++) {
            const float bound =
                q->blend.of_a * line[q->kept] + q->blend.of_b * line[q->joining] - q->blend.less;
            line[q->kept] = FC_MAX(bound, 0);
        }
    }
    return FC_OK;
}

fc_status fc_gap_table_merge(fc_run *run, fc_gap_table *t, const fc_blended_pair *pairs,
                             int64_t count) {
    merging job = {run, t, pairs};
    FC_TRY(fc_parallel_for(run, count, 2 + count / 32, read_lines, &job));
    FC_TRY(fc_parallel_for(run, count, 2 + count / 32, blend_pairs, &job));
    for (const fc_blended_pair *p = pairs; p < pairs + count; p++) {
        log_change(t, p->kept);
        fc_gap_table_remove(t, p->joining);
    }
    return FC_OK;
}

float fc_table_reach(const fc_gap_table *t, double cost, double unit) {
    const double reach = (cost + 1e-300) * t->scale * t->scale / unit;
    return (float)FC_MIN(reach * (1 + 0x1p-20) + UNDERFLOW_SLACK, 1e38);
}

static void consider(const fc_table_search *s, fc_site_query *query, int32_t site) {
    if (s->sites->owners[site] != s->sites->owners[query->site])
        fc_offer_cost(s->sites, query, site, s->measure(s->context, query->site, site));
}

fc_status fc_table_settle(fc_run *run, const fc_gap_table *t, const fc_table_search *s, float least,
                          fc_site_query *query) {
    const float *scores = fc_table_scores(t, s->worker);
    int32_t *listed = t->listed + s->worker * t->stride;
    if (least > fc_table_reach(t, query->cost, s->unit))
        return FC_OK;
    FC_KERNEL(run->isa, fc_list_scores)(scores, t->n_sites, least, listed);
    const int32_t likeliest = listed[0];
    consider(s, query, likeliest);
    const int64_t count = FC_KERNEL(run->isa, fc_list_scores)(
        scores, t->n_sites, fc_table_reach(t, query->cost, s->unit), listed);
    for (int64_t i = 0, n_columns = 0; i < count; i++) {
        if (listed[i] == likeliest || scores[listed[i]] > fc_table_reach(t, query->cost, s->unit))
            continue;
        consider(s, query, listed[i]);
        if ((n_columns += s->sites->n_columns) > COLUMNS_PER_CHECK) {
            FC_TRY(fc_check(run));
            n_columns = 0;
        }
    }
    return FC_OK;
}
