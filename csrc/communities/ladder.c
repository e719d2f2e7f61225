/* Rousseeuw's silhouette (1987). A unit vector's summed cosines with a cluster are its product with
 * the cluster's sum, and those of a coarser cluster are the sum of its parts'. So only the first
 * cut takes products, and each costs O(places x k), whatever the number of rows. A row that is
 * alone in its cluster scores 0. Sums go by fixed chunks, in order. */
#include "communities/ladder.h"

#include <string.h>

enum { CHUNK = FC_PLACE };
/* Places closer than this are as good as equal: their distances are mostly rounding. */
#define LEAST_DISTANCE 1e-3

typedef float line[CHUNK]; /* a cluster's products with each place of a chunk */

typedef struct {
    fc_isa isa;
    const float *places;
    const fc_leaves *leaves;
    const fc_cuts *cuts;
    float *sums;    /* of the first cut's clusters */
    double *sizes;  /* by cut, and then by cluster */
    int32_t *heirs; /* likewise: the cluster of the next cut that it is in */
    line *lines;    /* two tables for each worker */
    double *scores; /* by chunk, and then by cut */
} ladder;

static double score_cut(const ladder *l, int64_t cut, int64_t begin, int64_t count, line *lines) {
    const int32_t *clusters = l->cuts->clusters + cut * l->leaves->n_leaves;
    const double *sizes = l->sizes + cut * l->cuts->counts[0];
    const int32_t *leaves = l->leaves->leaves + begin;
    line own, nearest;
    for (int i = 0; i < CHUNK; i++)
        nearest[i] = -2;
    for (int i = 0; i < count; i++)
        own[i] = lines[clusters[leaves[i]]][i], lines[clusters[leaves[i]]][i] = -1e30f;
    for (int64_t c = 0; c < l->cuts->counts[cut]; c++) {
        const float share = (float)(1 / sizes[c]);
        for (int i = 0; i < CHUNK; i++)
            nearest[i] = FC_MAX(nearest[i], lines[c][i] * share);
    }
    double sum = 0;
    for (int i = 0; i < count; i++) {
        const double size = sizes[clusters[leaves[i]]], beside = 1 - (double)nearest[i];
        lines[clusters[leaves[i]]][i] = own[i];
        if (size < 2)
            continue;
        const double within = (size - (double)own[i]) / (size - 1);
        sum += (beside - within) / FC_MAX(FC_MAX(beside, within), LEAST_DISTANCE);
    }
    return sum;
}

static void add_lines(line *restrict finer, const int32_t *heirs, int64_t count,
                      line *restrict coarser) {
    for (int64_t c = 0; c < count; c++)
        for (int i = 0; i < CHUNK; i++)
            coarser[heirs[c]][i] += finer[c][i];
}

static fc_status score_places(void *context, int64_t begin, int64_t end, int worker) {
    const ladder *l = context;
    const int64_t *counts = l->cuts->counts, n_cuts = l->cuts->n_cuts, most = counts[0];
    line *tables[2] = {l->lines + 2 * worker * most, l->lines + (2 * worker + 1) * most};
    float by_column[FC_PLACE * CHUNK] = {0};
    for (int64_t i = begin; i < end; i++)
        for (int column = 0; column < FC_PLACE; column++)
            by_column[column * CHUNK + i - begin] = l->places[i * FC_PLACE + column];
    FC_KERNEL(l->isa, fc_places_times)(l->sums, most, by_column, CHUNK, (float *)tables[0]);
    for (int64_t cut = 0; cut < n_cuts; cut++) {
        line *lines = tables[cut % 2];
        if (cut) {
            memset(lines, 0, (size_t)counts[cut] * sizeof(line));
            add_lines(tables[1 - cut % 2], l->heirs + (cut - 1) * most, counts[cut - 1], lines);
        }
        l->scores[begin / CHUNK * n_cuts + cut] = score_cut(l, cut, begin, end - begin, lines);
    }
    return FC_OK;
}

fc_status fc_cut_silhouettes(fc_run *run, const float *places, int64_t n_places,
                             const fc_leaves *leaves, const fc_cuts *cuts, double *scores) {
    const int64_t most = cuts->counts[0], n_cuts = cuts->n_cuts, n_leaves = leaves->n_leaves;
    const int64_t n_chunks = fc_ceil_div(n_places, CHUNK);
    ladder l = {.isa = run->isa, .places = places, .leaves = leaves, .cuts = cuts};
    FC_NEW_ZEROED(run, l.sums, most * FC_PLACE);
    FC_NEW_ZEROED(run, l.sizes, n_cuts * most);
    FC_NEW(run, l.heirs, n_cuts * most);
    FC_NEW(run, l.lines, 2 * fc_workers(run) * most);
    FC_NEW(run, l.scores, n_chunks * n_cuts);
    for (int64_t leaf = 0; leaf < n_leaves; leaf++) {
        const int32_t *clusters = cuts->clusters + leaf;
        for (int64_t column = 0; column < FC_PLACE; column++)
            l.sums[*clusters * FC_PLACE + column] +=
                (float)(leaves->sizes[leaf] * leaves->centers[leaf * FC_PLACE + column]);
        for (int64_t cut = 0; cut < n_cuts; cut++) {
            l.sizes[cut * most + clusters[cut * n_leaves]] += leaves->sizes[leaf];
            if (cut + 1 < n_cuts)
                l.heirs[cut * most + clusters[cut * n_leaves]] = clusters[(cut + 1) * n_leaves];
        }
    }
    FC_TRY(fc_parallel_for(run, n_places, CHUNK, score_places, &l));
    for (int64_t cut = 0; cut < n_cuts; cut++) {
        scores[cut] = 0;
        for (int64_t chunk = 0; chunk < n_chunks; chunk++)
            scores[cut] += l.scores[chunk * n_cuts + cut] / (double)n_places;
    }
    FC_FREE_ALL(run, l.sums, l.sizes, l.heirs, l.lines, l.scores);
    return FC_OK;
}
