/* Schedules the join's tiles, and thins them.
 *
 * Two rows are at least as far apart as their shadows on any line. Between two strips the line is
 * the one through their centres, which in many dimensions prunes far more than balls around them
 * do. */
#include "neighbors/join_tile.h"

enum { MOST_STRIPS_PER_BAND = 4 };

typedef struct {
    fc_run *run;
    fc_tiler tiler;
    int64_t panel_words;
    int64_t band, n_bands; /* a task of a self-join takes two bands of strips, and locks them */
    atomic_bool *locks;
    uint8_t *united; /* by strip: known to be all of one group */
} join;

typedef struct {
    const fc_side *side;
    const int32_t *positions;
    int64_t number, count;
    int32_t cell;
} strip;

static strip strip_of(const fc_side *side, int64_t number) {
    const fc_strips *strips = side->strips;
    const int64_t start = strips->starts[number];
    return (strip){side, strips->positions + start, number, strips->starts[number + 1] - start,
                   strips->cells ? strips->cells[number] : -1};
}

static const fc_rounding *center_of(const strip *s) {
    return &s->side->strips->centers.roundings[s->cell];
}

/* Bounds on the squared distance between two strips' centres. */
static void measure_centers(const join *j, const fc_tiler *tiler, const strip *a, const strip *b,
                            float *least, float *most) {
    float product;
    FC_KERNEL(j->run->dots_isa, fc_project)(&a->side->strips->centers, &a->cell, 1,
                                            &b->side->strips->centers, b->cell, tiler->panel,
                                            &product);
    const float squares = center_of(a)->square + center_of(b)->square;
    *least = squares - 2 * product;
    *most = *least + 3 * FC_SQUARE_SHRINKING * squares;
}

static float greatest_reach(const strip *s) {
    float greatest = -INFINITY;
    for (int64_t i = 0; i < s->count; i++)
        greatest = FC_MAX(greatest, s->side->reach[s->positions[i]]);
    return greatest;
}

/* Shadows along the line from a strip's centre to the other's. */
typedef struct {
    float fronts[FC_STRIP]; /* how far towards the other strip each row may lie */
    float front, reached;   /* the greatest of those, and of those plus their reach */
} shadows;

static void cast_shadows(const join *j, const fc_tiler *tiler, const strip *own, const strip *other,
                         float apart, bool asks, shadows *s) {
    const fc_side *side = own->side;
    const float *along = side->strips->along + side->strips->starts[own->number];
    const float inverse = 1 / apart;
    const float slack = 0x1p-19f * (center_of(own)->length + center_of(other)->length) * inverse;
    float front = -INFINITY, reached = -INFINITY;
    FC_KERNEL(j->run->dots_isa, fc_project)(side->rounded, own->positions, own->count,
                                            &other->side->strips->centers, other->cell,
                                            tiler->panel, s->fronts);
    for (int64_t i = 0; i < own->count; i++) {
        const fc_rounding *row = &side->rounded->roundings[own->positions[i]];
        const float at = (s->fronts[i] - along[i]) * inverse + (slack * row->length + row->error);
        const float farthest = asks ? at + side->reach[own->positions[i]] : -INFINITY;
        s->fronts[i] = at;
        front = FC_MAX(at, front);
        reached = FC_MAX(farthest, reached);
    }
    s->front = front;
    s->reached = reached;
}

/* Lists the rows that reach the other strip, and then those that are only reached from it. The two
 * strips' shadows run in opposite directions, so rows meet when theirs add up to 0 or more. */
static int64_t list_involved(const strip *own, const shadows *s, const shadows *other, bool asks,
                             int32_t *listed, int64_t *n_reaching) {
    int32_t reached[FC_STRIP];
    int64_t count = 0, n_reached = 0;
    for (int64_t i = 0; i < own->count; i++) {
        const int32_t position = listed[count] = reached[n_reached] = own->positions[i];
        const bool reaches = asks && s->fronts[i] + own->side->reach[position] + other->front >= 0;
        count += reaches;
        n_reached += !reaches & (s->fronts[i] + other->reached >= 0);
    }
    *n_reaching = count;
    for (int64_t i = 0; i < n_reached; i++)
        listed[count++] = reached[i];
    return count;
}

static fc_status multiply(const join *j, const fc_tiler *tiler, const int32_t *a, int64_t n_a,
                          const int32_t *b, int64_t n_b) {
    /* The second list is the one that is transposed, so a self-join makes it the shorter. */
    const bool swaps = tiler->queries == tiler->rows && n_a < n_b;
    return swaps ? FC_KERNEL(j->run->dots_isa, fc_join_tile)(tiler, b, n_b, a, n_a)
                 : FC_KERNEL(j->run->dots_isa, fc_join_tile)(tiler, a, n_a, b, n_b);
}

static fc_status join_strips(const join *j, const fc_tiler *tiler, const strip *a, const strip *b) {
    const bool is_self = a->side == b->side;
    float least = 0, most = 0;
    if (a->cell >= 0 && b->cell >= 0 && !(is_self && a->cell == b->cell))
        measure_centers(j, tiler, a, b, &least, &most);
    if (!(least > 0x1p-40f))
        return multiply(j, tiler, a->positions, a->count, b->positions, b->count);
    const float gap =
        sqrtf(least) - a->side->strips->radii[a->number] - b->side->strips->radii[b->number];
    if (gap > 0 && gap > greatest_reach(a) && !(is_self && gap <= greatest_reach(b)))
        return FC_OK;
    shadows of_a, of_b;
    int32_t from_a[FC_STRIP], from_b[FC_STRIP];
    int64_t a_reaching, b_reaching;
    cast_shadows(j, tiler, a, b, sqrtf(most), true, &of_a);
    cast_shadows(j, tiler, b, a, sqrtf(most), is_self, &of_b);
    const int64_t n_a = list_involved(a, &of_a, &of_b, true, from_a, &a_reaching);
    const int64_t n_b = list_involved(b, &of_b, &of_a, is_self, from_b, &b_reaching);
    if (4 * (n_a - a_reaching) * (n_b - b_reaching) < n_a * n_b)
        return multiply(j, tiler, from_a, n_a, from_b, n_b);
    FC_TRY(multiply(j, tiler, from_a, a_reaching, from_b, n_b));
    return multiply(j, tiler, from_a + a_reaching, n_a - a_reaching, from_b, b_reaching);
}

static void regroup(const join *j, const strip *s) {
    const fc_handler *handler = j->tiler.handler;
    if (handler->regroup)
        handler->regroup(handler->context, s->positions, s->count);
    int64_t same = 1;
    while (same < s->count && s->side->groups[s->positions[same]] == s->side->groups[*s->positions])
        same++;
    j->united[s->number] |= same == s->count;
}

static bool are_one_group(const join *j, const strip *a, const strip *b) {
    const fc_handler *handler = j->tiler.handler;
    if (!j->united[a->number] || !j->united[b->number])
        return false;
    if (handler->regroup) {
        handler->regroup(handler->context, a->positions, 1);
        handler->regroup(handler->context, b->positions, 1);
    }
    return a->side->groups[*a->positions] == a->side->groups[*b->positions];
}

static fc_tiler tiler_of(const join *j, int worker) {
    fc_tiler tiler = j->tiler;
    tiler.worker = worker;
    tiler.panel += worker * j->panel_words;
    tiler.pairs += worker * 2 * FC_PAIRS_HELD;
    return tiler;
}

static fc_status join_bands(const join *j, const fc_tiler *tiler, int64_t low, int64_t high) {
    const int64_t n = tiler->rows->strips->count;
    /* Within a band, strips meet themselves first, which gives their rows a short reach. */
    for (int64_t shift = 0; shift < j->band; shift++)
        for (int64_t i = 0; i < j->band - (low == high ? shift : 0); i++) {
            const int64_t first = low * j->band + i,
                          second = high * j->band + (i + shift) % j->band;
            if (first >= n || second >= n)
                continue;
            const strip a = strip_of(tiler->rows, first), b = strip_of(tiler->rows, second);
            if (j->united && !are_one_group(j, &a, &b)) {
                regroup(j, &a);
                regroup(j, &b);
            }
            if (!j->united || !are_one_group(j, &a, &b))
                FC_TRY(join_strips(j, tiler, &a, &b));
            FC_TRY(fc_check(j->run));
        }
    return FC_OK;
}

/* Each band with itself, and then a round-robin tournament, in which tasks that run at the same
 * time seldom share a band. */
static fc_status play_rounds(void *context, int64_t task, int64_t end, int worker) {
    (void)end;
    const join *j = context;
    const fc_tiler tiler = tiler_of(j, worker);
    const int64_t n = j->n_bands, match = task - n;
    int64_t low = task, high = task;
    if (match >= 0) {
        const int64_t round = match / (n / 2), apart = 1 + match % (n / 2);
        low = FC_MIN((round + apart) % n, (round + n - apart) % n);
        high = FC_MAX((round + apart) % n, (round + n - apart) % n);
    }
    fc_lock(&j->locks[low]);
    if (high != low)
        fc_lock(&j->locks[high]);
    const fc_status status = join_bands(j, &tiler, low, high);
    if (high != low)
        fc_unlock(&j->locks[high]);
    fc_unlock(&j->locks[low]);
    return status;
}

static int64_t nearest_strip(const join *j, const fc_tiler *tiler, const strip *a) {
    int64_t nearest = 0;
    float best = INFINITY, least, most;
    for (int64_t i = 0;
         a->cell >= 0 && tiler->rows->strips->cells && i < tiler->rows->strips->count; i++) {
        const strip b = strip_of(tiler->rows, i);
        measure_centers(j, tiler, a, &b, &least, &most);
        nearest = least < best ? i : nearest;
        best = FC_MIN(least, best);
    }
    return nearest;
}

static fc_status join_with_all(void *context, int64_t task, int64_t end, int worker) {
    (void)end;
    const join *j = context;
    const fc_tiler tiler = tiler_of(j, worker);
    const strip a = strip_of(tiler.queries, task);
    const int64_t n = tiler.rows->strips->count, home = nearest_strip(j, &tiler, &a);
    for (int64_t i = 0; i < n; i++) {
        const strip b = strip_of(tiler.rows, (home + i) % n);
        FC_TRY(join_strips(j, &tiler, &a, &b));
        FC_TRY(fc_check(j->run));
    }
    return FC_OK;
}

fc_status fc_join(fc_run *run, const char *stage, const fc_side *queries, const fc_side *rows,
                  const fc_handler *handler) {
    const int workers = fc_workers(run);
    const fc_side other = rows ? *rows : *queries; /* a copy, since one address means a self-join */
    int64_t n_tasks = queries->strips->count;
    join j = {.run = run,
              .tiler = {.queries = queries, .rows = rows ? &other : queries, .handler = handler},
              .panel_words = fc_panel_words(queries->rounded) + 1024};
    FC_NEW(run, j.tiler.panel, workers * j.panel_words);
    FC_NEW(run, j.tiler.pairs, workers * 2 * FC_PAIRS_HELD);
    if (!rows) {
        j.band = FC_MAX(FC_MIN(n_tasks / (8 * workers), MOST_STRIPS_PER_BAND), 1);
        j.n_bands = fc_ceil_div(n_tasks, j.band) | 1;
        FC_NEW_ZEROED(run, j.locks, j.n_bands);
        if (queries->groups)
            FC_NEW_ZEROED(run, j.united, n_tasks);
        n_tasks = j.n_bands * (j.n_bands + 1) / 2;
    }
    const fc_task task = rows ? join_with_all : play_rounds;
    FC_TRY(stage ? fc_parallel_stage(run, stage, n_tasks, 1, task, &j)
                 : fc_parallel_for(run, n_tasks, 1, task, &j));
    FC_FREE_ALL(run, j.tiler.panel, j.tiler.pairs, (void *)j.locks, j.united);
    return FC_OK;
}
