/* Schedules the join's tiles. Near strips meet first, so that handlers which lower their reach do
 * so early. In a self-join a tile changes the state of both its strips, so it locks their bands. */
#include "neighbors/join_tile.h"

enum { MOST_STRIPS_PER_BAND = 4, CLOSE = 8, CELLS_AT_ONCE = 256, MOST_PUT_OFF = 16 };
enum { QUERIES_PER_TASK = 192 };

/* Two close strips, or two bands, of which all other strips meet. */
typedef struct {
    int64_t first, second;
    bool of_bands;
} match;

typedef struct {
    match matches[MOST_PUT_OFF];
    int count;
} backlog;

typedef struct {
    fc_run *run;
    fc_tiler *tilers; /* by worker */
    /* For a self-join: */
    int64_t n_strips, band, n_bands;
    atomic_bool *locks;
    backlog *put_off;        /* by worker: matches whose bands were busy */
    int32_t (*close)[CLOSE]; /* by strip: itself, then the nearest, or -1 */
    uint8_t *united;         /* by strip: known to be all of one group */
} join;

static fc_strip strip_of(const fc_side *side, int64_t number) {
    const fc_strips *strips = side->strips;
    const int64_t start = strips->starts[number];
    return (fc_strip){side, strips->positions + start, number, strips->starts[number + 1] - start,
                      strips->cells ? strips->cells[number] : -1};
}

/* The strips of the rows whose centres are nearest to this one's. */
static void find_close(const fc_tiler *tiler, const fc_strip *own, int32_t *close) {
    const fc_strips *strips = tiler->rows->strips;
    float least[CLOSE], products[CELLS_AT_ONCE];
    for (int i = 0; i < CLOSE; i++) {
        least[i] = INFINITY;
        close[i] = -1;
    }
    if (own->side == tiler->rows) {
        least[0] = -INFINITY;
        close[0] = (int32_t)own->number;
    }
    for (int32_t s = 0; own->cell >= 0 && strips->cells && s < strips->count; s++) {
        if (s % CELLS_AT_ONCE == 0)
            FC_KERNEL(tiler->isa, fc_project)(
                &strips->centers, strips->cells + s, FC_MIN(CELLS_AT_ONCE, strips->count - s),
                &own->side->strips->centers, own->cell, tiler->panel, products);
        const float apart =
            strips->centers.roundings[strips->cells[s]].square - 2 * products[s % CELLS_AT_ONCE];
        if (!(apart < least[CLOSE - 1]) || s == close[0])
            continue;
        int at = CLOSE - 1;
        for (; at > 0 && apart < least[at - 1]; at--) {
            least[at] = least[at - 1];
            close[at] = close[at - 1];
        }
        least[at] = apart;
        close[at] = s;
    }
}

static bool is_among(const int32_t *close, int64_t strip) {
    bool found = false;
    for (int i = 0; i < CLOSE; i++)
        found |= close[i] == strip;
    return found;
}

static fc_status join_with_all(void *context, int64_t task, int64_t end, int worker) {
    const join *j = context;
    fc_tiler *tiler = &j->tilers[worker];
    const fc_strips *own = tiler->queries->strips;
    const fc_strip a = own->cells
                           ? strip_of(tiler->queries, task)
                           : (fc_strip){tiler->queries, own->positions + task, 0, end - task, -1};
    int32_t close[CLOSE];
    find_close(tiler, &a, close);
    for (int64_t i = -CLOSE; i < tiler->rows->strips->count; i++) {
        if (i < 0 ? close[i + CLOSE] < 0 : is_among(close, i))
            continue;
        const fc_strip b = strip_of(tiler->rows, i < 0 ? close[i + CLOSE] : i);
        FC_TRY(fc_join_strips(tiler, &a, &b));
        FC_TRY(fc_check(j->run));
    }
    return FC_OK;
}

static void regroup(const fc_handler *handler, const fc_strip *s, int64_t count) {
    if (handler->regroup)
        handler->regroup(handler->context, s->positions, count);
}

static bool is_one_group(const fc_strip *s) {
    int64_t same = 1;
    while (same < s->count && s->side->groups[s->positions[same]] == s->side->groups[*s->positions])
        same++;
    return same == s->count;
}

/* Whether the tile has no pair. If it may have, the groups are left up to date. */
static bool is_all_one_group(const join *j, const fc_handler *handler, const fc_strip *a,
                             const fc_strip *b) {
    const int32_t *groups = a->side->groups;
    if (j->united[a->number] && j->united[b->number]) {
        regroup(handler, a, 1);
        regroup(handler, b, 1);
        if (groups[*a->positions] == groups[*b->positions])
            return true;
    }
    regroup(handler, a, a->count);
    regroup(handler, b, b->count);
    j->united[a->number] |= is_one_group(a);
    j->united[b->number] |= is_one_group(b);
    return false;
}

static fc_status meet(const join *j, fc_tiler *tiler, int64_t first, int64_t second) {
    const fc_strip a = strip_of(tiler->rows, first), b = strip_of(tiler->rows, second);
    if (!j->united || !is_all_one_group(j, tiler->handler, &a, &b))
        FC_TRY(fc_join_strips(tiler, &a, &b));
    return FC_OK;
}

static fc_status list_close(void *context, int64_t begin, int64_t end, int worker) {
    const join *j = context;
    for (int64_t s = begin; s < end; s++) {
        const fc_strip own = strip_of(j->tilers->rows, s);
        find_close(&j->tilers[worker], &own, j->close[s]);
    }
    return FC_OK;
}

static fc_status meet_the_rest(const join *j, fc_tiler *tiler, int64_t first, int64_t second) {
    for (int64_t a = first * j->band; a < FC_MIN((first + 1) * j->band, j->n_strips); a++) {
        for (int64_t b = first == second ? a + 1 : second * j->band;
             b < FC_MIN((second + 1) * j->band, j->n_strips); b++)
            if (!is_among(j->close[a], b) && !is_among(j->close[b], a))
                FC_TRY(meet(j, tiler, a, b));
        FC_TRY(fc_check(j->run));
    }
    return FC_OK;
}

/* First the close strips, rank by rank. Then the bands play a round-robin tournament, so that tasks
 * which run at the same time seldom share one. Their number is odd, and in each round one plays
 * itself. */
static bool find_match(const join *j, int64_t task, match *m) {
    const int64_t n = j->n_bands, per_rank = n * j->band, number = task - CLOSE * per_rank;
    if (number >= 0) {
        const int64_t round = number / (n / 2 + 1), apart = number % (n / 2 + 1);
        *m = (match){(round + apart) % n, (round + n - apart) % n, true};
        return true;
    }
    const int64_t at = task % per_rank, a = at % n * j->band + at / n;
    const int64_t b = a < j->n_strips ? j->close[a][task / per_rank] : -1;
    *m = (match){a, b, false};
    return b >= a || (b >= 0 && !is_among(j->close[b], a));
}

static bool take_lock(atomic_bool *lock, bool waits) {
    if (waits)
        fc_lock(lock);
    return waits || !atomic_exchange_explicit(lock, true, memory_order_acquire);
}

static fc_status play(const join *j, int worker, match m, bool waits, bool *played) {
    const int64_t size = m.of_bands ? 1 : j->band;
    atomic_bool *low = &j->locks[FC_MIN(m.first, m.second) / size],
                *high = &j->locks[FC_MAX(m.first, m.second) / size];
    fc_status status = FC_OK;
    if (!(*played = take_lock(low, waits)))
        return FC_OK;
    if ((*played = low == high || take_lock(high, waits))) {
        status = (m.of_bands ? meet_the_rest : meet)(j, &j->tilers[worker], m.first, m.second);
        if (low != high)
            fc_unlock(high);
    }
    fc_unlock(low);
    return status;
}

static fc_status join_itself(void *context, int64_t task, int64_t end, int worker) {
    (void)end;
    const join *j = context;
    backlog *open = &j->put_off[worker];
    const int count = open->count + find_match(j, task, &open->matches[open->count]);
    open->count = 0;
    for (int i = 0; i < count; i++) {
        bool played;
        FC_TRY(play(j, worker, open->matches[i], !i && count == MOST_PUT_OFF, &played));
        open->matches[open->count] = open->matches[i];
        open->count += !played;
    }
    return FC_OK;
}

static fc_status catch_up(void *context, int64_t task, int64_t end, int worker) {
    (void)end;
    const join *j = context;
    const backlog *open = &j->put_off[task / MOST_PUT_OFF];
    const int64_t at = task % MOST_PUT_OFF;
    bool played;
    return at < open->count ? play(j, worker, open->matches[at], true, &played) : FC_OK;
}

fc_status fc_join(fc_run *run, const char *stage, const fc_side *queries, const fc_side *rows,
                  const fc_handler *handler) {
    const int workers = fc_workers(run);
    const int64_t panel_words = fc_panel_words(queries->rounded) + 1024;
    const fc_side other = rows ? *rows : *queries; /* a copy, since one address means a self-join */
    join j = {.run = run, .n_strips = queries->strips->count};
    int64_t n_tasks = j.n_strips, grain = 1;
    int32_t *panels;
    fc_pair *pairs;
    FC_NEW(run, j.tilers, workers);
    FC_NEW(run, panels, workers * panel_words);
    FC_NEW(run, pairs, workers * 2 * FC_PAIRS_HELD);
    for (int w = 0; w < workers; w++)
        j.tilers[w] = (fc_tiler){queries,
                                 rows ? &other : queries,
                                 handler,
                                 run->dots_isa,
                                 w,
                                 0,
                                 panels + w * panel_words,
                                 pairs + w * 2 * FC_PAIRS_HELD};
    if (!rows) {
        j.band = FC_MAX(FC_MIN(j.n_strips / (8 * workers), MOST_STRIPS_PER_BAND), 1);
        j.n_bands = fc_ceil_div(j.n_strips, j.band) | 1;
        n_tasks = CLOSE * j.n_bands * j.band + j.n_bands * (j.n_bands + 1) / 2;
        FC_NEW_ZEROED(run, j.locks, j.n_bands);
        FC_NEW_ZEROED(run, j.put_off, workers);
        FC_NEW(run, j.close, j.n_strips);
        if (queries->groups)
            FC_NEW_ZEROED(run, j.united, j.n_strips);
        FC_TRY(fc_parallel_for(run, j.n_strips, 16, list_close, &j));
    } else if (!queries->strips->cells) {
        /* Each task transposes all the rows, so a few queries are best cut into few tasks. */
        n_tasks = queries->strips->starts[j.n_strips];
        const int64_t rounds = fc_ceil_div(FC_MAX(n_tasks, 1), QUERIES_PER_TASK * workers);
        grain = fc_round_up(FC_MAX(fc_ceil_div(n_tasks, rounds * workers), 1), 8);
    }
    const fc_task task = rows ? join_with_all : join_itself;
    FC_TRY(stage ? fc_parallel_stage(run, stage, n_tasks, grain, task, &j)
                 : fc_parallel_for(run, n_tasks, grain, task, &j));
    if (!rows && workers > 1)
        FC_TRY(fc_parallel_for(run, workers * MOST_PUT_OFF, 1, catch_up, &j));
    FC_FREE_ALL(run, j.tilers, panels, pairs, (void *)j.locks, j.put_off, j.close, j.united);
    return FC_OK;
}
