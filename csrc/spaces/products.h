/* Estimates of the distances of all pairs of long rows, as |x|^2 + |y|^2 - 2 x.y. They are for
 * filters and for scores that add up many distances, unless the values make them exact.
 *
 * That serves only where it is at least FC_LEAST_SHARE of |x|^2 + |y|^2, so that cancellation costs
 * about five bits at most. Closer pairs are measured by differences. Products are added in column
 * order and not fused, so cosine has the same bits on every level, and for sparse and dense rows.
 * Dense Euclidean rows are left out, since a shift would change their bits. */
#ifndef FC_PRODUCTS_H
#define FC_PRODUCTS_H

#include "spaces/tile.h"

#define FC_LEAST_SHARE 0x1p-5
#define FC_LEAST_SQUARE 1e-290 /* below this, products may underflow */
enum { FC_PRODUCT_LINES = 16 };

/* The rows from a stored value's own to the last that stores its column. */
typedef struct {
    int32_t own, end; /* among the postings */
} fc_later_postings;

typedef struct {
    const fc_space *space;
    double least_share; /* FC_LEAST_SHARE, unless the caller lowers it */
    double *squares;    /* by row */
    fc_panel panel;     /* of dense rows */
    /* Of sparse rows, by column and then row. A common column lists every row, zeros too. */
    int32_t *rows;
    double *values;
    fc_later_postings *later; /* by stored value */
} fc_products;

bool fc_products_suit(const fc_space *space);
/* |x|^2, of a space that suits. */
double fc_square_of_row(const fc_space *space, int64_t row);

fc_status fc_products_build(fc_run *run, fc_products *products, const fc_space *space);
void fc_products_free(fc_run *run, fc_products *products);

/* Writes the distance of rows i < j to values[starts[i] + j], for each i in [first, last), which
 * are at most FC_PRODUCT_LINES. */
fc_status fc_product_lines(fc_run *run, const fc_products *products, int64_t first, int64_t last,
                           double *values, const int64_t *starts);

/* The rest is shared among its own files. Row j of a line is at line[j]. */

/* Fills the postings of the space's rows. Without `lists_zeros`, no column counts as common. */
fc_status fc_index_columns(fc_run *run, fc_products *products, bool lists_zeros);
/* The products of a sparse row with all later ones. */
FC_DECLARE_KERNEL(void, fc_multiply_later,
                  (const fc_products *products, int64_t row, double *line));
/* Turns the row's products with all later ones into distances. */
FC_DECLARE_KERNEL(fc_status, fc_distances_of_products,
                  (fc_run * run, const fc_products *products, int64_t row, double *line));

#endif
