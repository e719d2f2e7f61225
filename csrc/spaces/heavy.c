/* Each row of a sample names the columns that dwarf its distance to the nearest other one. */
#include "spaces/heavy.h"

#include <stdlib.h>

enum { SAMPLE = 32, ROWS_PER_SAMPLED = 16 };
enum { LEAST_VOTES = 3 }; /* more than a pair of near copies have */
enum { DWARFS = 1024 };   /* a squared coordinate, over that squared distance */

/* A row that would name too many is a near copy, or beyond help. */
static int vote(fc_origin origin, fc_cursor row, double nearest, int32_t *votes) {
    int count = 0;
    FC_FOR_EACH_SHIFTED(x, origin, row) {
        if (x.value * x.value <= DWARFS * nearest)
            continue;
        if (count == FC_MOST_HEAVY)
            return 0;
        votes[count++] = x.column;
    }
    return count;
}

static int by_column(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

fc_heavy fc_heavy_choose(const fc_space *space, const int32_t *listed, int64_t count,
                         fc_origin origin) {
    const int64_t n = FC_MIN(count / ROWS_PER_SAMPLED, SAMPLE);
    int64_t rows[SAMPLE];
    double nearest[SAMPLE];
    for (int64_t i = 0; i < n; i++) {
        const int64_t at = i * count / n + (int64_t)(fc_mix((uint64_t)i) % ROWS_PER_SAMPLED);
        rows[i] = listed ? listed[at] : at;
        nearest[i] = INFINITY;
        for (int64_t j = 0; j < i; j++) {
            const double square = fc_reduced_distance(space, rows[i], space, rows[j]);
            if (square > 0)
                nearest[i] = FC_MIN(nearest[i], square), nearest[j] = FC_MIN(nearest[j], square);
        }
    }
    int32_t votes[SAMPLE * FC_MOST_HEAVY];
    int n_votes = 0;
    for (int64_t i = 0; i < n; i++)
        n_votes += vote(origin, fc_cursor_of(space, rows[i]), nearest[i], votes + n_votes);
    qsort(votes, (size_t)n_votes, sizeof *votes, by_column);
    fc_heavy heavy = {0};
    for (int first = 0, end = 0; first < n_votes && heavy.count < FC_MOST_HEAVY; first = end) {
        while (end < n_votes && votes[end] == votes[first])
            end++;
        if (end - first >= LEAST_VOTES)
            heavy.columns[heavy.count++] = votes[first];
    }
    return heavy;
}
