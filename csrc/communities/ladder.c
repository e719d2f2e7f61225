/* Rousseeuw's silhouette (1987). A unit vector's mean cosine with a cluster is its product with the
 * cluster's mean, so a cut costs O(places x k), whatever the number of rows. A row that is alone in
 * its cluster scores 0. Sums go by fixed chunks, in order. */
#include "communities/ladder.h"

enum { CHUNK = 32 };
/* Places closer than this are as good as equal: their distances are mostly rounding. */
#define LEAST_DISTANCE 1e-3

typedef struct {
    fc_isa isa;
    const float *places;
    const int32_t *leaves, *clusters;
    int64_t k, width;
    float *means, *products; /* means by column; CHUNK lines of products for each worker */
    double *sizes, *scores;
} cut;

static float greatest(const float *values, int64_t width) {
    float most[FC_PLACE], best = -2;
    for (int c = 0; c < FC_PLACE; c++)
        most[c] = -2;
    for (int64_t at = 0; at < width; at += FC_PLACE)
        for (int c = 0; c < FC_PLACE; c++)
            most[c] = FC_MAX(most[c], values[at + c]);
    for (int c = 0; c < FC_PLACE; c++)
        best = FC_MAX(best, most[c]);
    return best;
}

static fc_status score_places(void *context, int64_t begin, int64_t end, int worker) {
    const cut *c = context;
    float *line = c->products + worker * CHUNK * c->width;
    double sum = 0;
    FC_KERNEL(c->isa, fc_places_times)(c->places + begin * FC_PLACE, end - begin, c->means,
                                       c->width, line);
    for (int64_t i = begin; i < end; i++, line += c->width) {
        const int32_t own = c->clusters[c->leaves[i]];
        const double size = c->sizes[own];
        if (size < 2)
            continue;
        const double within = (1 - (double)line[own]) * size / (size - 1);
        line[own] = -2;
        for (int64_t padding = c->k; padding < c->width; padding++)
            line[padding] = -2;
        const double beside = 1 - (double)greatest(line, c->width);
        sum += (beside - within) / FC_MAX(FC_MAX(beside, within), LEAST_DISTANCE);
    }
    c->scores[begin / CHUNK] = sum;
    return FC_OK;
}

fc_status fc_cut_silhouette(fc_run *run, const float *places, int64_t n_places,
                            const fc_leaves *leaves, const int32_t *clusters, int64_t k,
                            double *score) {
    const int64_t width = fc_round_up(k, FC_PLACE), n_chunks = fc_ceil_div(n_places, CHUNK);
    cut c = {run->isa, places, leaves->leaves, clusters, k, width, NULL, NULL, NULL, NULL};
    FC_NEW_ZEROED(run, c.means, width * FC_PLACE);
    FC_NEW_ZEROED(run, c.sizes, k);
    FC_NEW(run, c.products, fc_workers(run) * CHUNK * width);
    FC_NEW(run, c.scores, n_chunks);
    for (int64_t leaf = 0; leaf < leaves->n_leaves; leaf++)
        c.sizes[clusters[leaf]] += leaves->sizes[leaf];
    for (int64_t leaf = 0; leaf < leaves->n_leaves; leaf++) {
        const double share = leaves->sizes[leaf] / c.sizes[clusters[leaf]];
        for (int64_t column = 0; column < FC_PLACE; column++)
            c.means[column * width + clusters[leaf]] +=
                (float)(share * leaves->centers[leaf * FC_PLACE + column]);
    }
    FC_TRY(fc_parallel_for(run, n_places, CHUNK, score_places, &c));
    *score = 0;
    for (int64_t chunk = 0; chunk < n_chunks; chunk++)
        *score += c.scores[chunk] / (double)n_places;
    FC_FREE_ALL(run, c.means, c.sizes, c.products, c.scores);
    return FC_OK;
}
