/* A column's new number is the count of used ones below it, read off a bitmap.
 * Cost: O(stored values + d / 64) time and memory. */
#include "centers/own_columns.h"

#define MOST_PER_COLUMN 2 /* stored values; with more, most columns are in use */

static int64_t count_stored(const fc_members *members) {
    int64_t count = 0;
    for (int64_t i = 0; i < members->count; i++) {
        const int64_t row = fc_member_row(members, i);
        count += members->sparse.indptr[row + 1] - members->sparse.indptr[row];
    }
    return count;
}

fc_status fc_own_columns_open(fc_run *run, const fc_members *members, fc_own_columns *own) {
    const fc_sparse *rows = &members->sparse;
    const int64_t d = members->points.n_columns, n_words = fc_ceil_div(d, 64);
    const int64_t n_stored = fc_are_sparse(members) ? count_stored(members) : 0;
    *own = (fc_own_columns){*members, NULL};
    if (!n_stored || n_stored > MOST_PER_COLUMN * d)
        return FC_OK;
    uint64_t *used;
    int64_t *indptr;
    int32_t *below, *indices, n_used = 0;
    double *values;
    FC_NEW_ZEROED(run, used, n_words);
    FC_NEW(run, below, n_words);
    FC_NEW(run, own->columns, FC_MIN(d, n_stored));
    FC_NEW(run, indptr, members->count + 1);
    FC_NEW(run, indices, n_stored);
    FC_NEW(run, values, n_stored);
    indptr[0] = 0;
    for (int64_t i = 0, to = 0; i < members->count; indptr[++i] = to)
        FC_FOR_EACH_STORED(at, rows, fc_member_row(members, i)) {
            const uint32_t column = (uint32_t)(indices[to] = rows->indices[at]);
            values[to++] = fc_stored_value(rows, at);
            used[column / 64] |= (uint64_t)1 << column % 64;
        }
    FC_TRY(fc_check(run));
    for (int64_t word = 0; word < n_words; word++) {
        below[word] = n_used;
        for (uint64_t bits = used[word]; bits; bits &= bits - 1)
            own->columns[n_used++] = (int32_t)(word * 64 + fc_lowest_bit(bits));
    }
    for (int64_t at = 0; at < n_stored; at++) {
        const uint32_t column = (uint32_t)indices[at];
        indices[at] = below[column / 64] +
                      fc_count_bits(used[column / 64] & (((uint64_t)1 << column % 64) - 1));
    }
    own->members.subset = NULL;
    own->members.points.n_rows = members->count, own->members.points.n_columns = n_used;
    own->members.sparse = (fc_sparse){members->count, n_used, indptr, indices, NULL, values};
    FC_FREE_ALL(run, used, below);
    return FC_OK;
}

void fc_own_columns_drop_rows(fc_run *run, fc_own_columns *own) {
    const fc_sparse *rows = &own->members.sparse;
    if (own->columns)
        FC_FREE_ALL(run, (void *)rows->indptr, (void *)rows->indices, (void *)rows->wide);
}

/* A page of zeros that isn't written costs nothing, and anchors are mostly zeros. */
void fc_spread_columns(const fc_own_columns *own, const double *from, double *to) {
    const int64_t width = own->members.points.n_columns;
    int64_t column = 0;
    while (column < width && from[column] == 0)
        column++;
    if (!own->columns)
        memcpy(to + column, from + column, (size_t)(width - column) * sizeof *to);
    for (; own->columns && column < width; column++)
        to[own->columns[column]] = from[column];
}
