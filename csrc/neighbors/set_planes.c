/* The bit-plane index, for few items or long rows: building it, and driving its kernels. */
#include <string.h>

#include "neighbors/set_index.h"

enum { LIST_SLACK = 64 };

static fc_status fill_planes(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_set_index *index = context;
    const fc_sets sets = index->sets;
    const set_planes planes = index->planes;
    for (int64_t row = begin; row < end; row++) {
        uint32_t *column = planes.bits + row / 32, bit = 1u << row % 32;
        for (int64_t at = sets.indptr[row]; at < sets.indptr[row + 1]; at++) {
            int32_t item = sets.indices[at];
            column[planes.of_item[item] * planes.words] |= planes.of_item[item] ? bit : 0;
            if (sets.items_per_step)
                column[(planes.first_step + item / sets.items_per_step) * planes.words] |= bit;
        }
        column[planes.words] |= set_length(&sets, row) ? bit : 0;
    }
    return FC_OK;
}

static fc_status list_rare_items(fc_run *run, fc_set_index *index, const int32_t *frequency) {
    const fc_sets *sets = &index->sets;
    set_planes *planes = &index->planes;
    /* Counted two places up, so that filling through the next place leaves the starts. */
    FC_NEW_ZEROED(run, planes->rare_starts, sets->n_items + 2);
    int64_t *ends = planes->rare_starts + 1;
    for (int64_t item = 0; item < sets->n_items; item++)
        ends[item + 1] = ends[item] + (planes->of_item[item] ? 0 : frequency[item]);
    FC_NEW(run, planes->rare_rows, ends[sets->n_items]);
    for (int32_t row = 0; row < sets->n_rows; row++) {
        for (int64_t at = sets->indptr[row]; at < sets->indptr[row + 1]; at++)
            if (!planes->of_item[sets->indices[at]])
                planes->rare_rows[ends[sets->indices[at]]++] = row;
        if (row % 256 == 0)
            FC_TRY(fc_check(run));
    }
    return FC_OK;
}

fc_status set_planes_build(fc_run *run, fc_set_index *index, const int32_t *frequency) {
    const fc_sets *sets = &index->sets;
    set_planes *planes = &index->planes;
    int64_t n_planes = 2;
    FC_NEW(run, planes->of_item, sets->n_items);
    for (int64_t item = 0; item < sets->n_items; item++)
        planes->of_item[item] = frequency[item] > planes->rare_up_to ? (int32_t)n_planes++ : 0;
    if (planes->rare_up_to)
        FC_TRY(list_rare_items(run, index, frequency));
    planes->first_step = n_planes;
    n_planes += sets->items_per_step ? fc_ceil_div(sets->n_items, sets->items_per_step) : 0;
    planes->words = fc_round_up(sets->n_rows, PLANE_ROWS) / 32;
    FC_NEW_ZEROED(run, planes->bits, n_planes * planes->words);
    return fc_parallel_for(run, sets->n_rows, PLANE_ROWS, fill_planes, index);
}

typedef struct {
    const set_join *join;
    uint32_t **head_starts; /* by query length: the counters' first digits, as planes */
    const uint32_t **planes;
    int32_t *near;
    uint32_t *counters; /* by worker, if any items are rare */
    int64_t planes_stride, near_stride, counters_stride;
} plane_join;

/* The least overlap at which two rows with this many items between them are near. */
static int64_t overlap_needed(const fc_set_index *index, int64_t items) {
    double share = index->least_similarity / (1 + index->least_similarity);
    int64_t shared = (int64_t)(share * (double)items);
    while (2 * shared <= items &&
           !set_is_near(index->limit, (fc_overlap){(double)shared, (double)(items - shared)}))
        shared++;
    return shared;
}

static int64_t head_start(const fc_set_index *index, int64_t length, int64_t other) {
    const int64_t needed = overlap_needed(index, length + other);
    return other && needed <= length ? ((int64_t)1 << set_counter_digits(length)) - needed : 0;
}

/* Bit i is that digit of values[i]. Masks, since the baseline has no shift by lanes. */
static uint32_t plane_of_digit(const uint32_t values[32], int digit) {
    uint32_t word = 0;
    FC_UNROLL for (int i = 0; i < 32; i++) word |= -(values[i] >> digit & 1) & (1u << i);
    return word;
}

static fc_status fill_head_starts(void *context, int64_t begin, int64_t end, int worker) {
    enum { REMEMBERED = 128 };
    (void)worker;
    const plane_join *job = context;
    const fc_set_index *index = job->join->index;
    const int64_t n_rows = index->sets.n_rows;
    for (int64_t length = begin; length < end; length++) {
        const int digits = set_counter_digits(length);
        uint32_t *planes = job->head_starts[length];
        if (!planes)
            continue;
        struct {
            uint32_t other, start;
        } known[REMEMBERED] = {{0}};
        for (int64_t first = 0; first < n_rows; first += 32) {
            uint32_t starts[32] = {0};
            for (int64_t row = first; row < FC_MIN(first + 32, n_rows); row++) {
                const uint32_t other = (uint32_t)set_length(&index->sets, row);
                const uint32_t slot = other % REMEMBERED;
                if (known[slot].other != other) {
                    known[slot].other = other;
                    known[slot].start = (uint32_t)head_start(index, length, other);
                }
                starts[row - first] = known[slot].start;
            }
            for (int d = 0; d <= digits; d++)
                planes[d * index->planes.words + first / 32] = plane_of_digit(starts, d);
        }
    }
    return FC_OK;
}

static fc_status make_head_starts(plane_join *job) {
    const set_join *join = job->join;
    FC_NEW_ZEROED(join->run, job->head_starts, join->longest + 1);
    for (int64_t i = 0; i < join->n_queries; i++) {
        int64_t length = set_length(join->queries, set_query_row(join, i));
        if (length && !job->head_starts[length])
            FC_NEW_ZEROED(join->run, job->head_starts[length],
                          (set_counter_digits(length) + 1) * join->index->planes.words);
    }
    return fc_parallel_for(join->run, join->longest + 1, 1, fill_head_starts, job);
}

/* The query's head start, with the rare items that it shares counted in. */
static const uint32_t *count_rare_items(const plane_join *job, int64_t row, int worker) {
    const fc_set_index *index = job->join->index;
    const fc_sets *queries = job->join->queries;
    const set_planes planes = index->planes;
    const int64_t length = set_length(queries, row);
    if (!job->counters)
        return job->head_starts[length];
    uint32_t *counters = job->counters + worker * job->counters_stride;
    memcpy(counters, job->head_starts[length],
           (size_t)((set_counter_digits(length) + 1) * planes.words) * sizeof *counters);
    const int32_t *items = queries->indices + queries->indptr[row];
    for (int64_t i = 0; i < length && items[i] < index->sets.n_items; i++)
        for (int64_t at = planes.rare_starts[items[i]]; at < planes.rare_starts[items[i] + 1];
             at++) {
            const uint32_t other = (uint32_t)planes.rare_rows[at], bit = 1u << other % 32;
            for (uint32_t *digit = counters + other / 32; !((*digit ^= bit) & bit);)
                digit += planes.words;
        }
    return counters;
}

static fc_status join_queries(void *context, int64_t begin, int64_t end, int worker) {
    const plane_join *job = context;
    const set_join *join = job->join;
    const fc_sets *queries = join->queries;
    int32_t *near = job->near + worker * job->near_stride;
    for (int64_t i = begin; i < end; i++) {
        int64_t row = set_query_row(join, i), length = set_length(queries, row), count = 0;
        if (length && job->head_starts)
            count = FC_KERNEL(join->run->isa, set_planes_count)(
                join->index, queries->indices + queries->indptr[row], length,
                count_rare_items(job, row, worker), job->planes + worker * job->planes_stride,
                near);
        else if (length)
            count = FC_KERNEL(join->run->isa, set_planes_weigh)(join->index, queries, row, near);
        FC_TRY(join->visit(join->context, row, near, count, worker));
    }
    return FC_OK;
}

fc_status set_planes_join(const set_join *join) {
    fc_run *run = join->run;
    plane_join job = {.join = join,
                      .planes_stride = fc_round_up(join->longest + 1, 32),
                      .near_stride = fc_round_up(join->index->sets.n_rows + LIST_SLACK, 32)};
    FC_NEW(run, job.planes, job.planes_stride * fc_workers(run));
    FC_NEW(run, job.near, job.near_stride * fc_workers(run));
    job.counters_stride = (set_counter_digits(join->longest) + 1) * join->index->planes.words;
    if (join->index->planes.rare_up_to)
        FC_NEW(run, job.counters, job.counters_stride * fc_workers(run));
    if (!join->queries->weights && !join->queries->items_per_step)
        FC_TRY(make_head_starts(&job));
    FC_TRY(fc_parallel_stage(run, join->stage, join->n_queries, join->grain, join_queries, &job));
    for (int64_t length = 0; job.head_starts && length <= join->longest; length++)
        fc_free(run, job.head_starts[length]);
    FC_FREE_ALL(run, job.head_starts, (void *)job.planes, job.near, job.counters);
    return FC_OK;
}
