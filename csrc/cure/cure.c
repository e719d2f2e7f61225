/* The steps of CURE for large data (Guha, Rastogi and Shim, SIGMOD 1998, section 4).
 *
 * Each partition is reduced to a third, in parallel, and then all are merged together. Lone rows
 * are dropped when a third of the clusters are left, and small clusters when the count nears the
 * one asked for. Passes hand on their work as lists of merges, which are cheap to repeat. Equal
 * rows merge first and count as one cluster from the start; the passes number the distinct rows. */
#include "cure/cure.h"

#include <string.h>

#include "base/sort.h"
#include "base/union_find.h"
#include "cure/outliers.h"
#include "linkage/merges.h"

enum { REDUCTION = 3, NEAR_THE_END = 3 /* times the clusters asked for */ };

typedef struct {
    fc_run *run;
    const fc_cure_options *options;
    const int32_t *partitions;
    fc_cure_shape shape;
    fc_sites distinct;
    fc_gap_table table;
    fc_edges of_rows, of_distinct;

    int32_t *members; /* distinct rows, by partition */
    int64_t *starts;  /* by partition: in `members`, and where its merges are first put */
} fitting;

static int64_t reduced_count(const fitting *f, int64_t count) {
    int64_t fewest = FC_MIN(NEAR_THE_END * f->options->n_clusters, count);
    return FC_MAX(fc_ceil_div(count, REDUCTION), fewest);
}

static fc_status reduce_partition(void *context, int64_t partition, int64_t end, int worker) {
    (void)worker;
    const fitting *f = context;
    const int32_t *members = f->members + f->starts[partition];
    int64_t count = f->starts[end] - f->starts[partition];
    if (reduced_count(f, count) == count)
        return FC_OK;
    fc_edges merges = {f->of_distinct.list + f->starts[partition], 0, count};
    fc_cure_clusters clusters;
    FC_TRY(fc_cure_open(f->run, &clusters, f->shape, &f->distinct, members, count, NULL, &merges));
    FC_TRY(fc_cure_reduce(f->run, &clusters, reduced_count(f, count), &merges));
    fc_cure_close(f->run, &clusters);
    for (fc_edge *merge = merges.list; merge < merges.list + merges.count; merge++)
        *merge = fc_edge_of(members[merge->low_row], members[merge->high_row], merge->length);
    return FC_OK;
}

static fc_status reduce_partitions(fc_run *run, fitting *f) {
    int64_t n = f->distinct.count, n_partitions = f->options->n_partitions;
    uint64_t *keys;
    FC_TRY(fc_stage(run, "merging partitions", n - n / REDUCTION));
    FC_NEW(run, keys, n);
    FC_NEW(run, f->members, n);
    FC_NEW_ZEROED(run, f->starts, n_partitions + 1);
    for (int32_t i = 0; i < n; i++) {
        keys[i] = (uint64_t)f->partitions[f->distinct.rows[i]];
        f->members[i] = i;
        f->starts[keys[i] + 1]++;
    }
    for (int64_t partition = 0; partition < n_partitions; partition++)
        f->starts[partition + 1] += f->starts[partition];
    FC_TRY(fc_sort_by_key(run, keys, f->members, n));
    FC_TRY(fc_parallel_for(run, n_partitions, 1, reduce_partition, f));
    fc_edges *merges = &f->of_distinct;
    for (const int64_t *start = f->starts; start < f->starts + n_partitions; start++) {
        int64_t n_merges = start[1] - start[0] - reduced_count(f, start[1] - start[0]);
        memmove(merges->list + merges->count, merges->list + *start, n_merges * sizeof(fc_edge));
        merges->count += n_merges;
    }
    FC_FREE_ALL(run, keys, f->members, f->starts);
    return FC_OK;
}

static fc_status open_all(fc_run *run, fitting *f, const char *stage, fc_cure_clusters *clusters) {
    FC_TRY(fc_stage(run, stage, f->distinct.count));
    return fc_cure_open(run, clusters, f->shape, &f->distinct, NULL, f->distinct.count, &f->table,
                        &f->of_distinct);
}

/* After the early merges, one pass goes on with all rows and another without the lone ones. */
typedef struct {
    fitting *fit;
    const fc_outlier_rule *rule;
    fc_cure_clusters *with_all, *without;
    fc_edges *of_all;
} passes;

static fc_status make_pass(void *context, int64_t drops, int64_t end, int worker) {
    (void)end, (void)worker;
    const passes *p = context;
    fc_run *run = p->fit->run;
    if (!drops) {
        FC_TRY(fc_cure_reduce(run, p->with_all, 1, p->of_all));
        fc_cure_close(run, p->with_all);
        return FC_OK;
    }
    FC_TRY(open_all(run, p->fit, "merging", p->without));
    FC_TRY(fc_drop_outliers(run, p->rule, p->without, 1));
    return fc_cure_reduce(run, p->without, NEAR_THE_END * p->rule->n_clusters,
                          &p->fit->of_distinct);
}

/* Leaves the clusters as they are after the second round. A second thread guesses that no lone row
 * will be spared, and so needn't wait for the first pass. */
static fc_status merge_without_outliers(fc_run *run, fitting *f, fc_outlier_rule *rule,
                                        fc_cure_clusters *clusters) {
    const int64_t n = f->distinct.count, n_early = n - reduced_count(f, n);
    fc_cure_clusters with_all;
    fc_edges of_all;
    passes both = {f, rule, &with_all, clusters, &of_all};
    bool spares_lone;
    FC_NEW_ZEROED(run, rule->spared, n);
    FC_TRY(open_all(run, f, "finding outliers", &with_all));
    FC_TRY(fc_cure_reduce(run, &with_all, n - n_early, &f->of_distinct));
    FC_TRY(fc_edges_init(run, &of_all, n));
    memcpy(of_all.list, f->of_distinct.list,
           (of_all.count = f->of_distinct.count) * sizeof(fc_edge));
    const bool guesses = fc_workers(run) > 1 && with_all.pairs.flat;
    if (guesses)
        FC_TRY(fc_stage(run, "merging", 2 * n));
    FC_TRY(guesses ? fc_parallel_for(run, 2, 1, make_pass, &both) : make_pass(&both, 0, 1, 0));
    FC_TRY(fc_spare_small_clusters(run, rule, &f->distinct, &of_all, n_early, &spares_lone));
    if (guesses && spares_lone)
        fc_cure_close(run, clusters);
    if (!guesses || spares_lone) {
        f->of_distinct.count = n_early;
        FC_TRY(make_pass(&both, 1, 2, 0));
    }
    FC_TRY(fc_drop_outliers(run, rule, clusters, fc_outlier_size(rule)));
    FC_FREE_ALL(run, rule->spared, of_all.list);
    return FC_OK;
}

static void move_merges_to_rows(fitting *f) {
    const int32_t *rows = f->distinct.rows;
    for (int64_t i = 0; i < f->of_distinct.count; i++) {
        fc_edge merge = f->of_distinct.list[i];
        fc_edges_add(&f->of_rows, rows[merge.low_row], rows[merge.high_row], merge.length);
    }
    f->of_distinct.count = 0;
}

static fc_status report_clusters(fc_run *run, const fitting *f, const fc_cure_clusters *c,
                                 fc_cure_result *result) {
    int64_t n = f->of_rows.n_rows, d = f->distinct.n_columns;
    int64_t n_live = 0;
    for (int64_t site = 0; site < c->sites.count; site++)
        n_live += c->sites.owners[site] >= 0;
    fc_parent *parents;
    FC_TRY(fc_union_find_init(run, &parents, n));
    FC_NEW(run, result->labels, n);
    FC_NEW(run, result->scattered_rows, n_live);
    FC_NEW(run, result->offsets, n_live * d);
    memset(result->labels, -1, n * sizeof *result->labels);
    for (int64_t i = 0; i < f->of_rows.count; i++)
        fc_unite(parents, f->of_rows.list[i].low_row, f->of_rows.list[i].high_row);
    for (int64_t i = 0; i < f->distinct.count; i++) {
        int32_t site = c->site_of_row[i], row = f->distinct.rows[i];
        if (c->sites.owners[site] < 0)
            continue;
        int32_t *label = &result->labels[fc_find(parents, row)];
        *label = *label < 0 ? result->n_clusters++ : *label;
        fc_cure_offset(c, site, result->offsets + result->n_representatives * d, d);
        result->scattered_rows[result->n_representatives++] = row;
    }
    for (int32_t row = 0; row < n; row++)
        result->labels[row] = result->labels[fc_find(parents, row)];
    fc_free(run, (void *)parents);
    return fc_check(run);
}

static fc_status fit_sample(fc_run *run, const fc_points *sample, const int32_t *partitions,
                            const fc_cure_options *options, fc_cure_result *result) {
    /* Fully shrunk representatives all lie at the mean, so one will do. */
    fitting f = {run, options, partitions,
                 .shape = {options->shrink == 1 ? 1 : options->n_representatives, options->shrink}};
    fc_space space = fc_euclidean_space(*sample);
    fc_outlier_rule rule = {options->n_clusters, sample->n_rows, options->drop_clumps, NULL};
    fc_cure_clusters clusters;
    *result = (fc_cure_result){0};
    FC_TRY(fc_edges_init(run, &f.of_rows, sample->n_rows));
    FC_TRY(fc_sites_of_rows(run, &space, NULL, &f.distinct, &f.of_rows));
    FC_TRY(fc_edges_init(run, &f.of_distinct, f.distinct.count));
    if (options->n_partitions > 1)
        FC_TRY(reduce_partitions(run, &f));
    FC_TRY(
        fc_gap_table_open(run, &f.table, &f.distinct, f.distinct.count / 2, options->table_bytes));
    if (options->drop_outliers && fc_outlier_size(&rule) >= 1)
        FC_TRY(merge_without_outliers(run, &f, &rule, &clusters));
    else
        FC_TRY(open_all(run, &f, "merging", &clusters));
    FC_TRY(fc_cure_reduce(run, &clusters, options->n_clusters, &f.of_distinct));
    move_merges_to_rows(&f);
    FC_TRY(report_clusters(run, &f, &clusters, result));
    FC_TRY(fc_cure_reduce(run, &clusters, 1, &f.of_distinct));
    move_merges_to_rows(&f);
    fc_cure_close(run, &clusters);
    fc_gap_table_close(run, &f.table);
    fc_sites_free(run, &f.distinct);
    fc_free(run, f.of_distinct.list);
    FC_NEW(run, result->merges, 4 * (result->n_merges = f.of_rows.count));
    FC_TRY(fc_merges_to_matrix(run, &f.of_rows, result->merges));
    fc_free(run, f.of_rows.list);
    return FC_OK;
}

typedef struct {
    fc_run *run;
    const fc_cure_sample *samples;
    const fc_cure_options *options;
    fc_cure_result *results;
} batch;

static fc_status fit_one(void *context, int64_t i, int64_t end, int worker) {
    (void)end, (void)worker;
    const batch *b = context;
    return fit_sample(b->run, &b->samples[i].points, b->samples[i].partitions, b->options,
                      &b->results[i]);
}

fc_status fc_cure(fc_run *run, const fc_cure_sample *samples, int64_t count,
                  const fc_cure_options *options, fc_cure_result *results) {
    batch b = {run, samples, options, results};
    if (count == 1)
        return fit_one(&b, 0, 1, 0);
    /* A fit goes over its merges up to three times. */
    FC_TRY(fc_stage(run, "merging", 3 * count * samples->points.n_rows));
    return fc_parallel_for(run, count, 1, fit_one, &b);
}
