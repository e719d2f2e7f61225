/* Flat clusters from the condensed tree: by excess of mass or as its leaves, and with the threshold
 * of Malzer and Baum (2020). Linear time. A parent that is as stable as its children is kept. */
#include "hdbscan/condensed.h"

enum { CHECK_EVERY = 1 << 17 };
/* Stabilities are sums in row order, so a tie must not hang on their last bits. */
#define TIE_WIDTH 1e-9

static fc_status mark_best(fc_run *run, const fc_condensed *tree, const fc_selection *how,
                           uint8_t *selected) {
    double *below; /* the most stability that a cluster's descendants offer */
    FC_NEW_ZEROED(run, below, tree->n_clusters);
    for (int64_t c = tree->n_clusters - 1; c >= 0; c--) {
        const bool is_leaf = tree->floors[c] == tree->deaths[c];
        const bool wins = !how->takes_leaves && tree->stabilities[c] >= below[c] * (1 - TIE_WIDTH);
        selected[c] = (is_leaf || wins) && (c || how->takes_root) &&
                      fc_weighs_enough(how->greatest_size, tree->sizes[c]);
        if (c)
            below[tree->parents[c]] += selected[c] ? tree->stabilities[c] : below[c];
    }
    fc_free(run, below);
    return FC_OK;
}

fc_status fc_select_clusters(fc_run *run, const fc_condensed *tree, const fc_selection *how,
                             uint8_t *selected) {
    FC_TRY(mark_best(run, tree, how, selected));
    for (int64_t c = tree->n_clusters - 1; c > 0; c--)
        if (selected[c] && fc_birth(tree, c) <= how->epsilon &&
            (tree->parents[c] || how->takes_root))
            selected[tree->parents[c]] = true;
    return FC_OK;
}

/* What the large children of a cluster add up to. An only child goes on as its parent. */
typedef struct {
    int64_t n_children;
    double own, below, best; /* stability: their own, their descendants', and the greater */
    int64_t n_below, n_best;
} offspring;

fc_status fc_count_at_size(fc_run *run, const fc_condensed *tree, double least_size,
                           int64_t *count) {
    offspring *of;
    FC_NEW_ZEROED(run, of, tree->n_clusters);
    for (int64_t c = tree->n_clusters - 1; c > 0; c--) {
        if (!fc_weighs_enough(tree->sizes[c], least_size))
            continue;
        const bool goes_on = of[c].n_children == 1;
        const double own = tree->stabilities[c] + (goes_on ? of[c].own : 0);
        const double below = goes_on ? of[c].below : of[c].best;
        const int64_t n_below = goes_on ? of[c].n_below : of[c].n_best;
        const bool wins = own >= below * (1 - TIE_WIDTH);
        offspring *up = &of[tree->parents[c]];
        *up = (offspring){up->n_children + 1,
                          own,
                          below,
                          up->best + (wins ? own : below),
                          n_below,
                          up->n_best + (wins ? 1 : n_below)};
    }
    *count = of->n_children == 1 ? of->n_below : of->n_best;
    fc_free(run, of);
    return FC_OK;
}

fc_status fc_label_rows(fc_run *run, const fc_condensed *tree, const uint8_t *selected,
                        double limit, int32_t *labels, int32_t *tops, int32_t *n_labels) {
    int32_t *top_of, *label_of;
    FC_NEW(run, top_of, tree->n_clusters);
    FC_NEW(run, label_of, tree->n_clusters);
    for (int32_t c = 0; c < tree->n_clusters; c++) {
        const int32_t inherited = c ? top_of[tree->parents[c]] : -1;
        top_of[c] = inherited < 0 && selected[c] ? c : inherited;
        label_of[c] = -1;
    }
    *n_labels = 0;
    for (int64_t row = 0; row < tree->n_rows; row++) {
        if (row % CHECK_EVERY == 0)
            FC_TRY(fc_check(run));
        const int32_t top = tree->row_levels[row] <= limit ? top_of[tree->row_clusters[row]] : -1;
        if (top >= 0 && label_of[top] < 0)
            tops[label_of[top] = (*n_labels)++] = top;
        labels[row] = top < 0 ? -1 : label_of[top];
    }
    FC_FREE_ALL(run, top_of, label_of);
    return FC_OK;
}
