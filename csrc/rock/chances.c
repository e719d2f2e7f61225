/* See chances.h. Most items of baskets have an entry or two, so loops run straight over the
 * entries, and logarithms are taken of whole arrays. */
#include "rock/chances.h"

#include <string.h>

#include "mixture/arrays.h"

#define TINY 1e-12
#define EVEN_PART 0.75 /* of the background's chances */
#define LOG_LEAST_BACKGROUND -4.0
#define DOUBTED_ROWS 10 /* so that a tiny cluster doesn't own its items */

static fc_status take_logs(fc_run *run, double *values, int64_t count) {
    return fc_apply(run, FC_LOG, values, count);
}

/* Turns values by item into shares of their columns. */
static fc_status share_columns(fc_run *run, const fc_recipe *r, double *values) {
    double *totals;
    FC_NEW_ZEROED(run, totals, r->n_columns);
    for (int64_t item = 0; item < r->n_items;) {
        const int32_t column = r->column_of[item];
        double total = totals[column];
        for (; item < r->n_items && r->column_of[item] == column; item++)
            total += values[item];
        totals[column] = total;
    }
    for (int64_t column = 0; column < r->n_columns; column++)
        totals[column] = totals[column] > 0 ? totals[column] : 1;
    for (int64_t item = 0; item < r->n_items; item++)
        values[item] /= totals[r->column_of[item]];
    fc_free(run, totals);
    return FC_OK;
}

static double total_size(const fc_tally *tally, int32_t n_groups) {
    double total = 0;
    for (int32_t group = 0; group < n_groups; group++)
        total += tally->sizes[group];
    return total;
}

/* The frequencies come in as counts. */
static fc_status complete_for_answers(fc_run *run, fc_recipe *r, double n_rows) {
    double *of_no;
    FC_NEW(run, of_no, r->n_items);
    for (int64_t item = 0; item < r->n_items; item++) {
        const bool occurs = r->frequencies[item] > 0;
        const double yes = r->frequencies[item] = (r->frequencies[item] + 0.5) / (n_rows + 1);
        r->even[item] = 0.5;
        r->overall[item] = yes / (1 - yes);
        of_no[item] = occurs ? 1 - yes : 1;
    }
    FC_TRY(take_logs(run, of_no, r->n_items));
    for (int64_t item = 0; item < r->n_items; item++)
        r->overall_offset += r->weights[item] * of_no[item];
    fc_free(run, of_no);
    return FC_OK;
}

static fc_status complete_by_column(fc_run *run, fc_recipe *r) {
    FC_TRY(share_columns(run, r, r->frequencies));
    for (int64_t item = 0; item < r->n_items; item++) {
        r->even[item] = r->frequencies[item] > TINY;
        r->overall[item] = r->frequencies[item] = FC_MAX(r->frequencies[item], TINY);
    }
    FC_TRY(share_columns(run, r, r->even));
    for (int64_t item = 0; item < r->n_items; item++)
        r->even[item] += TINY;
    return FC_OK;
}

/* The frequencies are still counts. */
static fc_status compare_weights(fc_run *run, fc_recipe *r) {
    struct {
        double last, total, count;
    } *by_column;
    FC_NEW_ZEROED(run, by_column, r->n_columns);
    r->has_weightless = r->is_uneven = false;
    for (int64_t item = 0; item < r->n_items; item++) {
        const double weight = r->weights[item];
        double *last = &by_column[r->column_of[item]].last;
        r->has_weightless |= weight == 0;
        if (weight > 0 && weight != *last) {
            r->is_uneven |= *last > 0;
            *last = weight;
        }
    }
    for (int64_t item = 0; r->is_uneven && item < r->n_items; item++) {
        by_column[r->column_of[item]].total += r->frequencies[item] * r->weights[item];
        by_column[r->column_of[item]].count += r->frequencies[item] * (r->weights[item] > 0);
    }
    for (int64_t item = 0; r->is_uneven && item < r->n_items; item++) {
        const int32_t column = r->column_of[item];
        const double total = by_column[column].total;
        r->relative[item] = total > 0 ? r->weights[item] / (total / by_column[column].count) : 1;
    }
    fc_free(run, by_column);
    return FC_OK;
}

fc_status fc_complete_recipe(fc_run *run, fc_recipe *r, const fc_tally *tally) {
    memset(r->frequencies, 0, (size_t)r->n_items * sizeof *r->frequencies);
    for (int64_t at = 0; at < tally->n_entries; at++)
        r->frequencies[tally->items[at]] += tally->counts[at];
    r->overall_offset = 0;
    FC_TRY(compare_weights(run, r));
    FC_TRY(r->kind == FC_OF_ANSWERS
               ? complete_for_answers(run, r, total_size(tally, tally->n_groups))
               : complete_by_column(run, r));
    /* Drawn toward the best sellers, small clusters of baskets would mimic the largest. */
    const double *base = r->kind == FC_OF_BASKETS ? r->even : r->frequencies;
    for (int64_t item = 0; item < r->n_items; item++)
        r->common[item] = r->pseudo_counts[item] = r->strengths[r->column_of[item]] * base[item];
    FC_TRY(take_logs(run, r->common, r->n_items));
    return take_logs(run, r->overall, r->n_items);
}

/* Log-chances, less the recipe's common terms. */
typedef struct {
    fc_run *run;
    const fc_recipe *recipe;
    fc_tally tally; /* without the items that have no weight */
    int32_t k;
    double *gains;      /* by entry */
    double *left_out;   /* by entry, if wanted: what a gain changes by without the row itself */
    double *costs;      /* by column, then group */
    double *totals;     /* likewise, and not for answers */
    double *offsets;    /* by group */
    double *shares;     /* by group: of the rows */
    double *background; /* by item, if there is one */
} terms;

FC_INLINE int64_t cell_of(const terms *t, int64_t at) {
    return (int64_t)t->recipe->column_of[t->tally.items[at]] * t->tally.n_groups +
           t->tally.groups[at];
}

static fc_status drop_weightless(terms *t) {
    const fc_tally all = t->tally;
    const double *weights = t->recipe->weights;
    FC_TRY(fc_tally_reserve(t->run, &t->tally, all.n_entries));
    int64_t n = 0;
    for (int64_t at = 0; at < all.n_entries; at++) {
        t->tally.items[n] = all.items[at];
        t->tally.groups[n] = all.groups[at];
        t->tally.counts[n] = all.counts[at];
        n += weights[all.items[at]] > 0;
    }
    t->tally.n_entries = n;
    return FC_OK;
}

/* In one column most entries go to the same few totals, and would wait for each other. */
static fc_status add_up_columns(terms *t) {
    const int64_t n_cells = t->recipe->n_columns * t->tally.n_groups;
    const int64_t n_banks = t->recipe->n_columns == 1 ? 8 : 1;
    FC_NEW_ZEROED(t->run, t->totals, n_banks * n_cells);
    for (int64_t at = 0; at < t->tally.n_entries; at++)
        t->totals[(at & (n_banks - 1)) * n_cells + cell_of(t, at)] += t->tally.counts[at];
    for (int64_t bank = 1; bank < n_banks; bank++)
        for (int64_t cell = 0; cell < n_cells; cell++)
            t->totals[cell] += t->totals[bank * n_cells + cell];
    return FC_OK;
}

/* By column, the sum of these values by item at the items' relative weights. */
static fc_status weigh_columns(const terms *t, const double *values, double **sums) {
    const fc_recipe *r = t->recipe;
    FC_NEW_ZEROED(t->run, *sums, r->n_columns);
    for (int64_t item = 0; item < r->n_items; item++)
        (*sums)[r->column_of[item]] += r->relative[item] * values[item];
    return FC_OK;
}

static fc_status weigh_costs(const terms *t) {
    const fc_recipe *r = t->recipe;
    double *priors;
    FC_TRY(weigh_columns(t, r->pseudo_counts, &priors));
    for (int64_t column = 0, cell = 0; column < r->n_columns; column++)
        for (int32_t group = 0; group < t->tally.n_groups; group++)
            t->costs[cell++] = priors[column];
    for (int64_t at = 0; at < t->tally.n_entries; at++)
        t->costs[cell_of(t, at)] += r->relative[t->tally.items[at]] * t->tally.counts[at];
    fc_free(t->run, priors);
    return FC_OK;
}

/* This and the next leave the gains, costs and `left_out` as ratios. */
static fc_status find_terms_by_column(terms *t) {
    const fc_recipe *r = t->recipe;
    const fc_tally tally = t->tally;
    FC_TRY(add_up_columns(t));
    for (int64_t at = 0; at < tally.n_entries; at++)
        t->gains[at] = r->pseudo_counts[tally.items[at]];
    for (int64_t at = 0; at < tally.n_entries; at++) /* apart, so that it is vectorised */
        t->gains[at] = 1 + tally.counts[at] / t->gains[at];
    for (int64_t column = 0, cell = 0; column < r->n_columns; column++)
        for (int32_t group = 0; group < tally.n_groups; group++, cell++)
            t->costs[cell] = t->totals[cell] + r->strengths[column];
    if (r->is_uneven)
        FC_TRY(weigh_costs(t));
    FC_TRY(fc_check(t->run));
    for (int64_t at = 0; t->left_out && at < tally.n_entries; at++) {
        const double count = tally.counts[at], pseudo = r->pseudo_counts[tally.items[at]];
        const double own = FC_MIN(count, 1), room = t->costs[cell_of(t, at)];
        const double taken = r->is_uneven ? own * r->relative[tally.items[at]] : own;
        t->left_out[at] = (count - own + pseudo) * room / ((count + pseudo) * (room - taken));
    }
    return FC_OK;
}

/* A group's offset is the log-chance of a row with no item, and an item adds its log-odds. */
static fc_status find_terms_of_answers(terms *t) {
    const fc_recipe *r = t->recipe;
    const fc_tally tally = t->tally;
    double *of_no;
    FC_NEW(t->run, of_no, tally.n_groups);
    for (int64_t item = 0, at = 0; item < r->n_items; item++) {
        const double yes = r->pseudo_counts[item];
        const double no = r->strengths[item] * (1 - r->frequencies[item]);
        const bool occurs = at < tally.n_entries && tally.items[at] == item;
        double *room = t->costs + item * tally.n_groups;
        for (int32_t group = 0; group < tally.n_groups; group++)
            of_no[group] = room[group] = tally.sizes[group] + no;
        for (; at < tally.n_entries && tally.items[at] == item; at++) {
            const int32_t group = tally.groups[at];
            const double count = tally.counts[at];
            of_no[group] = FC_MAX(room[group] - count, no);
            t->gains[at] = (1 + count / yes) * room[group] / of_no[group];
            if (t->left_out)
                t->left_out[at] = (FC_MAX(count - 1, 0) + yes) / (count + yes);
        }
        for (int32_t group = 0; group < tally.n_groups; group++)
            of_no[group] /= room[group] + yes;
        FC_TRY(take_logs(t->run, of_no, tally.n_groups));
        for (int32_t group = 0; occurs && group < tally.n_groups; group++)
            t->offsets[group] += r->weights[item] * of_no[group];
    }
    fc_free(t->run, of_no);
    return FC_OK;
}

/* Mostly even, and partly the chances outside the cluster that has an item most. */
static fc_status find_background(terms *t) {
    const fc_recipe *r = t->recipe;
    const fc_tally tally = t->tally;
    double *chances, *in_column, *highest;
    int64_t *top; /* by item: one more than the entry of that cluster */
    FC_NEW(t->run, chances, r->n_items);
    t->background = chances;
    if (r->kind == FC_OF_ANSWERS) {
        memcpy(chances, r->overall, (size_t)r->n_items * sizeof *chances);
        return FC_OK;
    }
    FC_NEW_ZEROED(t->run, in_column, r->n_columns);
    FC_NEW_ZEROED(t->run, highest, r->n_items);
    FC_NEW_ZEROED(t->run, top, r->n_items);
    for (int64_t column = 0, cell = 0; column < r->n_columns; column++)
        for (int32_t group = 0; group < tally.n_groups; group++)
            in_column[column] += t->totals[cell++];
    for (int64_t at = 0; at < tally.n_entries; at++) {
        const int32_t item = tally.items[at];
        const double rate = (tally.groups[at] < t->k) * tally.counts[at] /
                            (t->totals[cell_of(t, at)] + DOUBTED_ROWS);
        top[item] += (rate > highest[item]) * (at + 1 - top[item]);
        highest[item] = FC_MAX(rate, highest[item]);
    }
    for (int64_t item = 0; item < r->n_items; item++) {
        double room = in_column[r->column_of[item]], others = r->frequencies[item] * room;
        if (top[item]) {
            others -= tally.counts[top[item] - 1];
            room -= t->totals[cell_of(t, top[item] - 1)];
        }
        chances[item] = FC_MAX(others, 0) / (room + 1);
    }
    FC_TRY(share_columns(t->run, r, chances));
    for (int64_t item = 0; item < r->n_items; item++)
        chances[item] = EVEN_PART * r->even[item] + (1 - EVEN_PART) * chances[item];
    FC_FREE_ALL(t->run, in_column, highest, top);
    if (r->is_uneven) {
        FC_TRY(weigh_columns(t, chances, &in_column));
        for (int64_t item = 0; item < r->n_items; item++)
            chances[item] /= FC_MAX(in_column[r->column_of[item]], TINY);
        fc_free(t->run, in_column);
    }
    return take_logs(t->run, chances, r->n_items);
}

static fc_status find_terms(fc_run *run, const fc_recipe *r, const fc_tally *tally, bool leaves_out,
                            terms *t) {
    const int32_t n_groups = tally->n_groups;
    *t = (terms){.run = run, .recipe = r, .tally = *tally, .k = n_groups - 1};
    if (r->has_weightless)
        FC_TRY(drop_weightless(t));
    const int64_t n_entries = t->tally.n_entries;
    FC_NEW(run, t->gains, n_entries);
    if (leaves_out)
        FC_NEW(run, t->left_out, n_entries);
    FC_NEW(run, t->costs, r->n_columns * n_groups);
    FC_NEW_ZEROED(run, t->offsets, n_groups);
    FC_NEW(run, t->shares, n_groups);
    const double n_rows = total_size(tally, n_groups);
    for (int32_t group = 0; group < n_groups; group++)
        t->shares[group] = (tally->sizes[group] + 1) / (n_rows + n_groups);
    FC_TRY(r->kind == FC_OF_ANSWERS ? find_terms_of_answers(t) : find_terms_by_column(t));
    FC_TRY(take_logs(run, t->gains, n_entries));
    FC_TRY(take_logs(run, t->left_out, leaves_out ? n_entries : 0));
    FC_TRY(take_logs(run, t->costs, r->n_columns * n_groups));
    FC_TRY(take_logs(run, t->shares, n_groups));
    t->shares[t->k] = FC_MAX(t->shares[t->k], LOG_LEAST_BACKGROUND);
    return r->has_background ? find_background(t) : FC_OK;
}

static void free_terms(terms *t) {
    if (t->recipe->has_weightless)
        FC_FREE_ALL(t->run, t->tally.items, t->tally.groups, t->tally.counts);
    FC_FREE_ALL(t->run, t->gains, t->left_out, t->costs, t->totals, t->offsets, t->shares,
                t->background);
}

fc_status fc_fit_of_groups(fc_run *run, const fc_recipe *r, const fc_tally *tally, double *fits,
                           double *as_background) {
    terms t;
    FC_TRY(find_terms(run, r, tally, true, &t));
    for (int32_t group = 0; group <= t.k; group++)
        fits[group] = as_background[group] = 0;
    for (int64_t at = 0; at < t.tally.n_entries; at++) {
        const int32_t item = t.tally.items[at], group = t.tally.groups[at];
        const double mass = r->weights[item] * t.tally.counts[at];
        const double chance = t.gains[at] + t.left_out[at] - t.costs[cell_of(&t, at)];
        fits[group] += mass * (chance + (r->common[item] - r->overall[item]));
        if (r->has_background)
            as_background[group] += mass * (t.background[item] - r->overall[item]);
    }
    for (int32_t group = 0; group <= t.k; group++) {
        const double size = tally->sizes[group];
        fits[group] += size * (t.offsets[group] - r->overall_offset) + size * t.shares[group];
        as_background[group] += r->has_background ? size * t.shares[t.k] : 0;
    }
    fits[t.k] = as_background[t.k];
    free_terms(&t);
    return FC_OK;
}

/* The background has every item that occurs, with gains that this cost keeps from being negative.
 */
static double cost_of_background(const terms *t) {
    double cost = 0;
    for (int64_t at = 0; at < t->tally.n_entries; at++) {
        const int32_t item = t->tally.items[at];
        cost = FC_MAX(t->recipe->common[item] - t->background[item], cost);
    }
    return cost;
}

/* The clusters' entries, with one for the background after those of each item. */
static fc_status list_gains(const terms *t, double background_cost, fc_item_model *model) {
    const fc_recipe *r = t->recipe;
    const fc_tally tally = t->tally;
    const int64_t most = tally.n_entries + r->has_background * r->n_items + 1;
    fc_graph gains = {.n_rows = r->n_items};
    double *handicaps = NULL;
    FC_NEW_ZEROED(t->run, gains.indptr, r->n_items + 1);
    FC_NEW(t->run, gains.indices, most);
    FC_NEW(t->run, gains.data, most);
    if (t->left_out)
        FC_NEW(t->run, handicaps, most);
    for (int64_t at = 0, n = 0; at < tally.n_entries; at++) {
        const int32_t item = tally.items[at];
        gains.indices[n] = tally.groups[at];
        gains.data[n] = t->gains[at];
        if (handicaps)
            handicaps[n] = t->left_out[at];
        n += tally.groups[at] < t->k;
        if (t->background) {
            gains.indices[n] = t->k;
            gains.data[n] = t->background[item] - r->common[item] + background_cost;
            if (handicaps)
                handicaps[n] = 0;
            n += at + 1 == tally.n_entries || tally.items[at + 1] != item;
        }
        gains.indptr[item + 1] = n;
    }
    for (int64_t item = 1, end = 0; item <= r->n_items; item++)
        gains.indptr[item] = end = FC_MAX(end, gains.indptr[item]);
    model->gains = gains;
    model->handicaps = handicaps;
    return fc_check(t->run);
}

static void set_priors(const terms *t, double *priors) {
    const fc_recipe *r = t->recipe;
    double typical = 0;
    for (int32_t cluster = 0; cluster < t->k; cluster++) {
        priors[cluster] = t->offsets[cluster] + r->pull * t->shares[cluster];
        typical += t->tally.sizes[cluster] * t->shares[cluster];
    }
    if (!r->has_background)
        return;
    typical /= FC_MAX(total_size(&t->tally, t->k), TINY);
    priors[t->k] = r->overall_offset + r->pull * t->shares[t->k];
    /* Small groups weigh in by their whole size, or a small cluster would draw outliers. */
    for (int32_t group = 0; group <= t->k; group++)
        priors[group] += (1 - r->pull) * FC_MIN(t->shares[group] - typical, 0);
}

fc_status fc_estimate_model(fc_run *run, const fc_recipe *r, const fc_tally *tally,
                            bool with_handicaps, fc_item_model *model) {
    terms t;
    FC_TRY(find_terms(run, r, tally, with_handicaps, &t));
    const int32_t width = t.k + r->has_background;
    const double background_cost = r->has_background ? cost_of_background(&t) : 0;
    double *costs, *priors;
    FC_NEW(run, costs, r->n_columns * width);
    FC_NEW(run, priors, width);
    for (int64_t column = 0; column < r->n_columns; column++)
        for (int32_t c = 0; c < width; c++)
            costs[column * width + c] =
                c < t.k ? t.costs[column * tally->n_groups + c] : background_cost;
    set_priors(&t, priors);
    *model = (fc_item_model){.column_of = r->column_of,
                             .costs = costs,
                             .priors = priors,
                             .weights = r->weights,
                             .n_clusters = width,
                             .has_background = r->has_background};
    FC_TRY(list_gains(&t, background_cost, model));
    free_terms(&t);
    return FC_OK;
}

fc_status fc_reassign(fc_run *run, const fc_recipe *recipe, const fc_tally *tally,
                      const fc_sets *sets, const fc_draw *draw, int32_t *labels) {
    fc_item_model model;
    FC_TRY(fc_estimate_model(run, recipe, tally, draw != NULL, &model));
    if (draw)
        model.jitter = draw->jitter, model.own = draw->own;
    FC_TRY(fc_likeliest(run, &model, sets, labels));
    FC_FREE_ALL(run, model.gains.indptr, model.gains.indices, model.gains.data, (void *)model.costs,
                (void *)model.priors, (void *)model.handicaps);
    return FC_OK;
}
