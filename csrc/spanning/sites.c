/* Sites, and the folding of equal rows into one. Without it, every search among m equal
 * rows would have to look at all m to break the tie. */
#include "spanning/sites.h"

#include "spaces/copies.h"

enum { CELLS_PER_TASK = 1 << 15 };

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
    FC_FREE_ALL(run, sites->anchors, sites->offsets, sites->weights, sites->rows, sites->owners);
}

typedef struct {
    const fc_space *space;
    const fc_sites *sites;
} anchoring;

static fc_status copy_rows(void *context, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const fc_space space = *((anchoring *)context)->space;
    const fc_sites sites = *((anchoring *)context)->sites;
    for (int64_t site = begin, d = sites.n_columns; site < end; site++) {
        double *anchor = sites.anchors + site * d;
        const double *x = fc_coordinates(&space, sites.rows[site], 0, d, anchor);
        for (int64_t c = 0; x != anchor && c < d; c++)
            anchor[c] = x[c];
    }
    return FC_OK;
}

fc_status fc_sites_anchor(fc_run *run, const fc_space *space, const fc_sites *sites) {
    return fc_parallel_for(run, sites->count, 1 + 8 * CELLS_PER_TASK / (sites->n_columns + 1),
                           copy_rows, &(anchoring){space, sites});
}

fc_status fc_sites_of_rows(fc_run *run, const fc_space *space, const double *weights,
                           fc_sites *sites, fc_edges *edges) {
    const int64_t n = space->n_rows, d = space->points.n_columns;
    int32_t *firsts, count = 0; /* once a first row is passed, its entry is its site */
    FC_NEW(run, firsts, n);
    FC_TRY(fc_first_copies(run, space, firsts));
    FC_TRY(fc_sites_init(run, sites, n, d));
    for (int64_t row = 0; row < n; row++) {
        if (row % CELLS_PER_TASK == 0)
            FC_TRY(fc_check(run));
        const double weight = weights ? weights[row] : 1;
        if (firsts[row] != row) {
            sites->weights[firsts[firsts[row]]] += weight;
            fc_edges_add(edges, firsts[row], (int32_t)row, 0);
            continue;
        }
        sites->weights[count] = weight;
        sites->rows[count] = (int32_t)row;
        firsts[row] = count++;
    }
    sites->count = count;
    fc_free(run, firsts);
    return fc_sites_anchor(run, space, sites);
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
