/* Goes through the products once more. A pair that is about as far apart as the merge that joins it
 * is measured directly, and the greatest such distance is the height.
 *
 * With the rows in the dendrogram's order, two of them are joined by the latest of the merges that
 * lie between them. O(n^2) time beside the products, and O(n) memory for each worker. */
#include "linkage/farthest_pairs.h"

typedef struct {
    fc_run *run;
    fc_products products;
    int32_t *rows, *place_of; /* the dendrogram's order, and its inverse */
    int32_t *merge_before;    /* by place: the merge between it and the place before */
    double *floors;           /* by merge: no nearer pair can be its farthest */
    int64_t *zeros;           /* the starts of lines that all lie in one place */
    double *lines, *heights;  /* by worker, then row or merge */
} search;

/* A cluster is named by its lowest row, which comes first in it. */
static fc_status order_rows(search *s, const fc_edges *merges) {
    int32_t *sizes;
    FC_NEW(s->run, sizes, merges->n_rows);
    for (int64_t row = 0; row < merges->n_rows; row++)
        sizes[row] = 1;
    for (const fc_edge *e = merges->list; e < merges->list + merges->count; e++) {
        s->place_of[e->high_row] = sizes[e->low_row]; /* so far, from the start of the lower */
        sizes[e->low_row] += sizes[e->high_row];
    }
    s->rows[0] = s->place_of[0] = 0;
    for (int32_t merge = (int32_t)merges->count - 1; merge >= 0; merge--) {
        const fc_edge e = merges->list[merge];
        const int32_t place = s->place_of[e.high_row] += s->place_of[e.low_row];
        s->rows[place] = e.high_row;
        s->merge_before[place] = merge;
    }
    fc_free(s->run, sizes);
    return FC_OK;
}

static fc_status search_line(void *context, int64_t row, int64_t end, int worker) {
    const search s = *(search *)context;
    const fc_space *space = s.products.space;
    const int64_t n = space->n_rows;
    double *line = s.lines + worker * n, *heights = s.heights + worker * n;
    FC_TRY(fc_product_lines(s.run, &s.products, row, end, line, s.zeros));
    memset(line, 0, (size_t)end * sizeof *line); /* earlier rows have their own lines */
    for (int step = -1; step <= 1; step += 2) {
        int32_t merge = 0;
        for (int64_t place = s.place_of[row] + step; 0 <= place && place < n; place += step) {
            merge = FC_MAX(merge, s.merge_before[place + (step < 0)]);
            if (line[s.rows[place]] > s.floors[merge]) {
                const double distance = fc_distance(space, row, space, s.rows[place]);
                heights[merge] = FC_MAX(heights[merge], distance);
            }
        }
    }
    return FC_OK;
}

fc_status fc_measure_farthest_pairs(fc_run *run, const fc_groups *rows, fc_edges *merges) {
    const int64_t n = rows->count;
    search s = {.run = run};
    FC_NEW(run, s.rows, n);
    FC_NEW(run, s.place_of, n);
    FC_NEW(run, s.merge_before, n);
    FC_NEW(run, s.floors, n);
    FC_NEW_ZEROED(run, s.zeros, n);
    FC_NEW(run, s.lines, n * fc_workers(run));
    FC_NEW_ZEROED(run, s.heights, n * fc_workers(run));
    FC_TRY(order_rows(&s, merges));
    for (int64_t merge = 0; merge < merges->count; merge++) {
        const double height = merges->list[merge].length;
        s.floors[merge] = fc_is_sure_cosine(rows, height) ? INFINITY : height * (1 - rows->doubt);
    }
    FC_TRY(fc_products_build(run, &s.products, rows->space));
    FC_TRY(fc_parallel_stage(run, "heights", n - 1, 1, search_line, &s));
    for (int64_t merge = 0; merge < merges->count; merge++) {
        for (int worker = 1; worker < fc_workers(run); worker++)
            s.heights[merge] = FC_MAX(s.heights[merge], s.heights[worker * n + merge]);
        if (s.floors[merge] < INFINITY)
            merges->list[merge].length = s.heights[merge];
    }
    fc_products_free(run, &s.products);
    FC_FREE_ALL(run, s.rows, s.place_of, s.merge_before, s.floors, s.zeros, s.lines, s.heights);
    return FC_OK;
}
