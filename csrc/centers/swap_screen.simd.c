/* See swap_screen.h. Cost: O(n) to set the screen, and O(n / lanes + k + near rows) a candidate. */
#include "centers/swap_screen.h"

#include <float.h>

#include "simd/vec.h"

enum { STRETCH = 64 };

FC_INLINE double weight_of(const fc_swap_screen *screen, int64_t row) {
    return screen->weights ? screen->weights[row] : 1;
}

void FC_SIMD(fc_swap_screen_set)(fc_swap_screen *screen) {
    const fc_swap_screen s = *screen;
    memset(s.removals, 0, (size_t)s.k * sizeof *s.removals);
    for (int64_t i = 0; i < s.n; i++) {
        const fc_two_nearest row = s.rows[i];
        s.seconds[i] = row.second_distance;
        s.removals[row.nearest] += (row.second_distance - row.nearest_distance) * weight_of(&s, i);
    }
    double least = INFINITY;
    for (int32_t medoid = 0; medoid < s.k; medoid++) {
        s.removals[medoid] *= 1 - 4 * (double)(s.n + 4) * DBL_EPSILON;
        least = FC_MIN(least, s.removals[medoid]);
    }
    screen->least_removal = least;
}

/* A bit for each of the rows from `first` that is nearer than its second medoid. */
FC_INLINE uint64_t near_rows(const fc_swap_screen *s, const double *line, int64_t first) {
    uint64_t bits = 0;
    if (first + STRETCH > s->n) {
        for (int64_t i = first; i < s->n; i++)
            bits |= (uint64_t)(line[i] < s->seconds[i]) << (i - first);
        return bits;
    }
    FC_UNROLL for (int at = 0; at < STRETCH; at += VD_LANES) bits |=
        (uint64_t)vd_bits(vd_lt(vd_load(line + first + at), vd_load(s->seconds + first + at)))
        << at;
    return bits;
}

bool FC_SIMD(fc_changes_if_hopeful)(const fc_swap_screen *screen, const double *line,
                                    double *changes) {
    const fc_swap_screen s = *screen;
    double *losses = memcpy(changes + 1, s.removals, (size_t)s.k * sizeof *changes);
    double gain = 0, least = s.least_removal;
    for (int64_t first = 0; first < s.n; first += STRETCH)
        for (uint64_t bits = near_rows(&s, line, first); bits; bits &= bits - 1) {
            const int64_t i = first + fc_lowest_bit(bits);
            const fc_two_nearest row = s.rows[i];
            const double distance = FC_MAX(line[i], 0), weight = weight_of(&s, i);
            gain += (row.nearest_distance - FC_MIN(distance, row.nearest_distance)) * weight;
            losses[row.nearest] -=
                (row.second_distance - FC_MAX(distance, row.nearest_distance)) * weight;
            least = FC_MIN(least, losses[row.nearest]);
        }
    if (least >= gain || gain == 0)
        return false;
    changes[0] = gain;
    memset(losses, 0, (size_t)s.k * sizeof *losses);
    for (int64_t i = 0; i < s.n; i++) {
        const fc_two_nearest row = s.rows[i];
        const double distance = FC_MAX(line[i], 0);
        losses[row.nearest] +=
            (FC_MIN(distance, row.second_distance) - FC_MIN(distance, row.nearest_distance)) *
            weight_of(&s, i);
    }
    return true;
}
