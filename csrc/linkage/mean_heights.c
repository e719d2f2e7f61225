/* The mean squared distance between the rows of two clusters is that of their means, plus each
 * one's mean square about its own. Nothing cancels, and two single rows get the distance of record.
 *
 * A mean is one of its rows plus an offset, listed over the columns that any of its rows fills. A
 * merge walks two such lists in column order, so sparse and dense rows give the same bits. */
#include "linkage/mean_heights.h"

#include "spaces/merge.h"
#include "spanning/sites.h"

#define LAST_COLUMN INT64_MAX
enum { PIECE = 256 };

typedef struct {
    int64_t column;
    double anchor, offset;
} entry;

typedef struct {
    entry *entries; /* followed by one at LAST_COLUMN. NULL for a row that isn't listed yet */
    int64_t count;
    double weight, spread, height;
} cluster;

static fc_status list_row(fc_run *run, const fc_groups *g, int32_t row, cluster *c) {
    const fc_space *space = g->space;
    *c = (cluster){.weight = g->weights ? g->weights[row] : 1};
    if (fc_is_sparse(space)) {
        fc_cursor x = fc_cursor_of(space, row);
        FC_NEW(run, c->entries, x.end - x.at + 1);
        for (; x.at < x.end; x.at++)
            c->entries[c->count++] = (entry){x.rows.indices[x.at], fc_cursor_coordinate(&x), 0};
    } else {
        const int64_t d = c->count = fc_dimensions(space);
        FC_NEW(run, c->entries, d + 1);
        for (int64_t first = 0; first < d; first += PIECE) {
            double scratch[PIECE];
            const double *x = fc_coordinates(space, row, first, FC_MIN(PIECE, d - first), scratch);
            for (int64_t column = first; column < FC_MIN(first + PIECE, d); column++)
                c->entries[column] = (entry){column, x[column - first], 0};
        }
    }
    c->entries[c->count] = (entry){LAST_COLUMN, 0, 0};
    return FC_OK;
}

/* Lists the mean of the two, and returns the squared distance between theirs. */
static double blend(const entry *heavy, const entry *light, double share, cluster *both) {
    entry *out = both->entries;
    double square = 0;
    for (;; light++) {
        for (; heavy->column < light->column; heavy++) {
            const double gap = -heavy->anchor - heavy->offset;
            *out++ = (entry){heavy->column, heavy->anchor, heavy->offset + share * gap};
            square += gap * gap;
        }
        if (light->column == LAST_COLUMN)
            break;
        const entry own = heavy->column == light->column ? *heavy++ : (entry){0};
        const double gap = (light->anchor - own.anchor) + (light->offset - own.offset);
        *out++ = (entry){light->column, own.anchor, own.offset + share * gap};
        square += gap * gap;
    }
    *out = *light;
    both->count = out - both->entries;
    return square;
}

static fc_status merge(fc_run *run, const fc_groups *g, const cluster *a, const cluster *b,
                       cluster *both) {
    const cluster *light = b->weight <= a->weight ? b : a, *heavy = light == b ? a : b;
    both->weight = a->weight + b->weight;
    const double share = fc_share(g->method, light->weight, both->weight);
    /* A list of all columns can't grow, so it is blended in place. */
    const bool is_full = heavy->count == g->space->points.n_columns;
    if (is_full)
        both->entries = heavy->entries;
    else
        FC_NEW(run, both->entries, a->count + b->count + 1);
    const double square = blend(heavy->entries, light->entries, share, both);
    FC_FREE_ALL(run, light->entries, is_full ? NULL : heavy->entries);
    both->spread = fc_join_spreads(heavy->spread, light->spread, square, share);
    both->height = g->method == FC_WARD
                       ? fc_height_of(FC_WARD, fc_ward_factor(a->weight, b->weight) * square)
                       : fc_finish(g->space, square + (a->spread + b->spread));
    return FC_OK;
}

double fc_bytes_of_means(const fc_space *space) {
    const double n = (double)space->n_rows;
    const double entries = fc_is_sparse(space) ? 2 * (double)space->sparse.indptr[space->n_rows] + n
                                               : (n + 6) * (double)(fc_dimensions(space) + 1);
    return entries * sizeof(entry) + n * sizeof(cluster);
}

fc_status fc_measure_by_means(fc_run *run, const fc_groups *rows, fc_edges *merges) {
    cluster *clusters, both = {0};
    FC_NEW_ZEROED(run, clusters, rows->count);
    FC_TRY(fc_stage(run, "heights", merges->count));
    for (fc_edge *edge = merges->list; edge < merges->list + merges->count; edge++) {
        cluster *a = &clusters[edge->low_row], *b = &clusters[edge->high_row];
        if (!a->entries)
            FC_TRY(list_row(run, rows, edge->low_row, a));
        if (!b->entries)
            FC_TRY(list_row(run, rows, edge->high_row, b));
        FC_TRY(merge(run, rows, a, b, &both));
        /* A long sum could stray from a right angle, and no merge may sort before its parts. */
        if (rows->method == FC_WARD || !fc_is_sure_cosine(rows, edge->length))
            edge->length = both.height;
        edge->length = both.height = FC_MAX(edge->length, FC_MAX(a->height, b->height));
        *a = *b = both; /* later merges name it by either row */
        FC_TRY(fc_advance(run, 1));
    }
    FC_FREE_ALL(run, both.entries, clusters);
    return FC_OK;
}
