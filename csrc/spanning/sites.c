/* Sites, and the hash pass that folds equal rows into one. Without it, every search among m equal
 * rows would have to look at all m to break the tie. */
#include "spanning/sites.h"

#include "base/sort.h"

enum { CELLS_PER_TASK = 1 << 15, AHEAD = 16 };

fc_status fc_sites_init(fc_run *run, fc_sites *sites, int64_t count, int64_t n_columns) {
    *sites = (fc_sites){.count = count, .n_columns = n_columns};
    FC_NEW(run, sites->anchors, count * n_columns);
    FC_NEW(run, sites->weights, count);
    FC_NEW(run, sites->rows, count);
    FC_NEW(run, sites->owners, count);
    for (int32_t site = 0; site < count; site++)
        sites->owners[site] = site;
    return FC_OK;
}

void fc_sites_free(fc_run *run, fc_sites *sites) {
    fc_free(run, sites->anchors);
    fc_free(run, sites->offsets);
    fc_free(run, sites->weights);
    fc_free(run, sites->rows);
    fc_free(run, sites->owners);
}

typedef struct {
    const fc_space *space;
    uint64_t *hashes;
} hashing;

static fc_status hash_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const hashing *job = context;
    for (int64_t row = begin; row < end; row++) {
        uint64_t hash = 0;
        for (int64_t column = 0; column < job->space->points.n_columns; column++)
            hash = fc_mix(hash ^ fc_key_of_double(fc_coordinate(job->space, row, column)));
        job->hashes[row] = hash;
    }
    return FC_OK;
}

static bool same_values(const double *a, const double *b, int64_t n_columns) {
    for (int64_t column = 0; column < n_columns; column++)
        if (a[column] != b[column])
            return false;
    return true;
}

fc_status fc_sites_of_rows(fc_run *run, const fc_space *space, const double *weights,
                           fc_sites *sites, fc_edges *edges) {
    int64_t n = space->n_rows, d = space->points.n_columns;
    hashing job = {.space = space};
    FC_NEW(run, job.hashes, n);
    FC_TRY(fc_parallel_for(run, n, fc_ceil_div(CELLS_PER_TASK, d), hash_rows, &job));
    uint64_t mask = 15;
    while (mask < 2 * (uint64_t)n)
        mask = 2 * mask + 1;
    int32_t *table; /* a site plus 1, or 0 */
    FC_NEW_ZEROED(run, table, (int64_t)mask + 1);
    FC_TRY(fc_sites_init(run, sites, n, d));
    int32_t count = 0;
    int64_t next_check = 0;
    for (int32_t row = 0; row < n; row++) {
        if (row == next_check) {
            FC_TRY(fc_check(run));
            next_check += fc_ceil_div(CELLS_PER_TASK, d);
        }
        FC_PREFETCH(&table[job.hashes[FC_MIN((int64_t)row + AHEAD, n - 1)] & mask]);
        double *anchor = sites->anchors + count * d;
        for (int64_t column = 0; column < d; column++)
            anchor[column] = fc_coordinate(space, row, column);
        uint64_t at = job.hashes[row] & mask;
        while (table[at] && !same_values(anchor, sites->anchors + (table[at] - 1) * d, d))
            at = (at + 1) & mask;
        double weight = weights ? weights[row] : 1;
        if (table[at]) {
            sites->weights[table[at] - 1] += weight;
            fc_edges_add(edges, sites->rows[table[at] - 1], row, 0);
        } else {
            sites->weights[count] = weight;
            sites->rows[count] = row;
            table[at] = ++count;
        }
    }
    sites->count = count;
    fc_free(run, table);
    fc_free(run, job.hashes);
    return FC_OK;
}

typedef struct {
    const fc_sites *from;
    fc_sites *to;
    const int32_t *chosen;
} taking;

static fc_status copy_sites(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const taking *job = context;
    int64_t d = job->from->n_columns;
    for (int64_t i = begin; i < end; i++) {
        int64_t site = job->chosen ? job->chosen[i] : i;
        for (int64_t column = 0; column < d; column++)
            job->to->anchors[i * d + column] = job->from->anchors[site * d + column];
        job->to->weights[i] = job->from->weights[site];
        job->to->rows[i] = job->from->rows[site];
    }
    return FC_OK;
}

fc_status fc_sites_take(fc_run *run, const fc_sites *sites, const int32_t *chosen, int64_t count,
                        fc_sites *taken) {
    FC_TRY(fc_sites_init(run, taken, count, sites->n_columns));
    return fc_parallel_for(run, count, fc_ceil_div(CELLS_PER_TASK, sites->n_columns), copy_sites,
                           &(taking){sites, taken, chosen});
}

void fc_sites_average(fc_sites *sites, int32_t kept, int32_t joining) {
    int64_t d = sites->n_columns;
    const double *anchor = sites->anchors + kept * d, *other = sites->anchors + joining * d;
    double *offset = sites->offsets + kept * d, *other_offset = sites->offsets + joining * d;
    sites->weights[kept] += sites->weights[joining];
    double share = sites->weights[joining] / sites->weights[kept];
    for (int64_t c = 0; c < d; c++)
        offset[c] += share * ((other[c] - anchor[c]) + (other_offset[c] - offset[c]));
}
