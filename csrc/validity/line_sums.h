/* Sums along one line of a distance tile, for *.simd.c files. They run in FC_GROUP strands on every
 * level, so all levels give the same bits. */
#ifndef FC_LINE_SUMS_H
#define FC_LINE_SUMS_H

#include "spaces/terms.h"

FC_INLINE double fc_sum_of_group(const double *s) {
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

FC_INLINE double fc_sum_strands(const vd strands[FC_GROUP_VECTORS]) {
    double s[FC_GROUP];
    for (int v = 0; v < FC_GROUP_VECTORS; v++)
        vd_store(s + v * VD_LANES, strands[v]);
    return fc_sum_of_group(s);
}

/* The sum of line[i] - shift, or of its square. */
FC_INLINE double fc_line_sum(const double *line, int64_t count, double shift, bool squared) {
    double total = 0;
    int64_t i = 0;
    if (count >= FC_GROUP) {
        vd strands[FC_GROUP_VECTORS];
        for (int v = 0; v < FC_GROUP_VECTORS; v++)
            strands[v] = vd_zero();
        for (; i + FC_GROUP <= count; i += FC_GROUP)
            for (int v = 0; v < FC_GROUP_VECTORS; v++) {
                const vd value = vd_load(line + i + v * VD_LANES);
                const vd term = shift == 0 ? value : vd_sub(value, vd_set(shift));
                strands[v] = vd_add(strands[v], squared ? vd_mul(term, term) : term);
            }
        total = fc_sum_strands(strands);
    }
    for (; i < count; i++)
        total += squared ? (line[i] - shift) * (line[i] - shift) : line[i] - shift;
    return total;
}

#endif
