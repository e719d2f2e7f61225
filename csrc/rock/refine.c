/* See refine.h. All rows move at once, so a pass is the same in any order, and costs what its count
 * and its scoring do. */
#include "rock/refine.h"

#include <string.h>

#include "mixture/arrays.h"

#define OVERWHELMING 1e100
enum { MOST_LUMPED = 1 << 20 }; /* items in all rows: lumping so many needs no check for Ctrl-C */

static fc_status count_filled(fc_run *run, const int32_t *labels, int64_t n_rows, int32_t k,
                              int32_t *n_filled) {
    bool *is_filled;
    FC_NEW_ZEROED(run, is_filled, (int64_t)k + 1);
    for (int64_t row = 0; row < n_rows; row++)
        is_filled[labels[row] + 1] = true;
    *n_filled = 0;
    for (int32_t cluster = 0; cluster < k; cluster++)
        *n_filled += is_filled[cluster + 1];
    fc_free(run, is_filled);
    return FC_OK;
}

fc_status fc_refine(fc_run *run, const fc_labelling *of, fc_refining *how, fc_tally *tally,
                    int64_t *n_moved) {
    const int64_t n_rows = of->sets->n_rows;
    int32_t *moved, n_filled;
    FC_NEW(run, moved, n_rows);
    if (how->reports)
        FC_TRY(fc_stage(run, "refining", how->passes_left));
    for (;; fc_tally_free(run, tally)) {
        FC_TRY(fc_count_items(run, of->sets, of->labels, of->k, of->weights, tally));
        FC_TRY(fc_reassign(run, of->recipe, tally, of->sets, NULL, moved));
        FC_TRY(count_filled(run, moved, n_rows, of->k, &n_filled));
        *n_moved = -1;
        if (n_filled < how->least_filled)
            break;
        int64_t count = 0;
        for (int64_t row = 0; row < n_rows; row++)
            count += moved[row] != of->labels[row];
        memcpy(of->labels, moved, (size_t)n_rows * sizeof *moved);
        FC_TRY(fc_advance(run, how->reports));
        *n_moved = count;
        if (--how->passes_left == 0 || count <= how->few_moved)
            break;
    }
    fc_free(run, moved);
    return FC_OK;
}

static fc_status make_gumbel(fc_run *run, double *values, int64_t count, double scale) {
    for (int64_t i = 0; i < count; i++)
        values[i] = 1 - values[i];
    for (int round = 0; round < 2; round++) {
        FC_TRY(fc_apply(run, FC_LOG, values, count));
        for (int64_t i = 0; i < count; i++)
            values[i] *= round ? -scale : -1;
    }
    return FC_OK;
}

static fc_status draw_passes(fc_run *run, const fc_labelling *of, const fc_drawing *how) {
    int32_t *drawn, *labels = of->labels;
    FC_NEW(run, drawn, of->sets->n_rows);
    for (int64_t pass = 0; pass < how->n_passes; pass++) {
        double *jitter = how->uniforms + pass * how->n_uniforms;
        FC_TRY(make_gumbel(run, jitter, how->n_uniforms, how->temperatures[pass]));
        const fc_draw draw = {labels, jitter};
        fc_tally tally;
        FC_TRY(fc_count_items(run, of->sets, labels, of->k, of->weights, &tally));
        FC_TRY(fc_reassign(run, of->recipe, &tally, of->sets, &draw, drawn));
        fc_tally_free(run, &tally);
        const uint32_t fixed_bits = how->within_pairs ? ~1u : 0;
        for (int64_t row = 0; row < of->sets->n_rows; row++)
            labels[row] =
                (uint32_t)(drawn[row] ^ labels[row]) & fixed_bits ? labels[row] : drawn[row];
    }
    fc_free(run, drawn);
    return FC_OK;
}

/* By item, its rows among those given, and how many items have at most one. */
static fc_status count_rows(fc_run *run, const fc_sets *sets, int32_t **counts, int64_t *n_rare) {
    FC_NEW_ZEROED(run, *counts, sets->n_items);
    for (int64_t at = 0; at < sets->indptr[sets->n_rows]; at++)
        (*counts)[sets->indices[at]]++;
    *n_rare = 0;
    for (int64_t item = 0; item < sets->n_items; item++)
        *n_rare += (*counts)[item] <= 1;
    return fc_check(run);
}

/* Without its own row, an item of one basket is in no cluster, and only adds to a total. So all of
 * them become item 0, which rows repeat, and whose prior is so strong that counts gain it nothing.
 * Neither counting nor scoring needs a row's items to rise. A row that has no cluster or no other
 * item keeps its own, or it could join any cluster. */
static fc_status draw_lumped(fc_run *run, const fc_labelling *of, const fc_drawing *how,
                             const int32_t *counts) {
    const fc_sets *all = of->sets;
    int32_t *indices, *new_item, n_items = 1;
    fc_recipe recipe = *of->recipe;
    FC_NEW(run, indices, all->indptr[all->n_rows]);
    FC_NEW_ZEROED(run, new_item, all->n_items);
    FC_NEW(run, recipe.pseudo_counts, all->n_items + 1);
    recipe.pseudo_counts[0] = OVERWHELMING;
    for (int64_t row = 0; row < all->n_rows; row++) {
        bool shares = false;
        for (int64_t at = all->indptr[row]; at < all->indptr[row + 1]; at++)
            shares |= counts[all->indices[at]] > 1;
        const int32_t least = shares && of->labels[row] >= 0 ? 2 : 1;
        for (int64_t at = all->indptr[row]; at < all->indptr[row + 1]; at++) {
            const int32_t item = all->indices[at];
            if (!new_item[item] && counts[item] >= least)
                recipe.pseudo_counts[new_item[item] = n_items++] = of->recipe->pseudo_counts[item];
            indices[at] = new_item[item];
        }
    }
    fc_sets sets = *all;
    sets.indices = indices;
    sets.n_items = recipe.n_items = n_items;
    const fc_labelling lumped = {&recipe, &sets, NULL, of->k, of->labels};
    FC_TRY(draw_passes(run, n_items < all->n_items ? &lumped : of, how));
    FC_FREE_ALL(run, indices, new_item, recipe.pseudo_counts);
    return FC_OK;
}

fc_status fc_draw_labels(fc_run *run, const fc_labelling *of, const fc_drawing *how) {
    const fc_recipe *r = of->recipe;
    const bool are_alike = r->kind == FC_OF_BASKETS && !r->is_uneven && !r->has_weightless;
    if (!are_alike || r->has_background || of->weights ||
        of->sets->indptr[of->sets->n_rows] > MOST_LUMPED)
        return draw_passes(run, of, how);
    int32_t *counts;
    int64_t n_rare;
    FC_TRY(count_rows(run, of->sets, &counts, &n_rare));
    FC_TRY(3 * n_rare > r->n_items ? draw_lumped(run, of, how, counts) : draw_passes(run, of, how));
    fc_free(run, counts);
    return FC_OK;
}
