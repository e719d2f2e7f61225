/* One sweep of tiles along the panel, and a small handler for each kind of minimum, which takes a
 * tile while it is in cache. O(rows x places) distances. */
#include "spaces/closest.h"

#include <math.h>

enum { WIDTH = 64 };

typedef struct {
    fc_run *run;
    const fc_space *space;
    const int32_t *rows;
    int64_t first, count;
    const fc_panel *panel;
} meeting;

/* The tile has a line of WIDTH for each row, and holds places [begin, end). */
typedef void handler(const meeting *m, double *tile, int64_t begin, int64_t end, void *kept);

FC_INLINE fc_status sweep(meeting m, bool finish, handler *handle, void *kept) {
    _Alignas(64) double tile[FC_CLOSEST_ROWS * WIDTH];
    for (int64_t begin = 0; begin < m.panel->count; begin += WIDTH) {
        const int64_t end = FC_MIN(begin + WIDTH, m.panel->count);
        if (begin)
            FC_TRY(fc_check(m.run));
        m.space->metric->tile(m.run, m.space, m.rows, m.first, m.count, m.panel, begin, end, tile,
                              WIDTH, finish);
        handle(&m, tile, begin, end, kept);
    }
    return FC_OK;
}

typedef struct {
    int32_t *nearest;
    double *least;
} by_row;

static void keep_nearest(const meeting *m, double *tile, int64_t begin, int64_t end, void *kept) {
    const by_row best = *(by_row *)kept;
    for (int64_t i = 0; i < m->count; i++) {
        const int at = FC_KERNEL(m->run->isa, fc_lower_least)(tile + i * WIDTH, (int)(end - begin),
                                                              &best.least[i]);
        if (at >= 0)
            best.nearest[i] = (int32_t)(begin + at);
    }
}

fc_status fc_nearest_places(fc_run *run, const fc_space *space, const int32_t *rows, int64_t first,
                            int64_t count, const fc_panel *panel, int32_t *nearest, double *least) {
    for (int64_t i = 0; i < count; i++)
        nearest[i] = 0, least[i] = INFINITY;
    return sweep((meeting){run, space, rows, first, count, panel}, false, keep_nearest,
                 &(by_row){nearest, least});
}

static void keep_two(const meeting *m, double *tile, int64_t begin, int64_t end, void *kept) {
    fc_two_nearest *out = kept;
    for (int64_t i = 0; i < m->count; i++) {
        fc_two_nearest two = out[i];
        for (int64_t place = begin; place < end; place++)
            fc_offer_place(&two, (int32_t)place, tile[i * WIDTH + place - begin]);
        out[i] = two;
    }
}

fc_status fc_two_nearest_places(fc_run *run, const fc_space *space, const int32_t *rows,
                                int64_t first, int64_t count, const fc_panel *panel,
                                fc_two_nearest *out) {
    for (int64_t i = 0; i < count; i++)
        out[i] = (fc_two_nearest){INFINITY, INFINITY, 0, 0};
    return sweep((meeting){run, space, rows, first, count, panel}, true, keep_two, out);
}
