/* Counting with a word of groups for each item: an entry's place among its item's is the number of
 * lower bits. Rows are read in order, twice, and no branch depends on the labels. */
#include "items/counts.h"

#include "simd/vec.h"

fc_status FC_SIMD(fc_count_by_words)(fc_run *run, const fc_sets *all_sets, const int32_t *groups,
                                     const double *weights, fc_tally *out) {
    const fc_sets sets = *all_sets;
    struct {
        uint64_t groups;
        int64_t start;
    } *by_item;
    FC_NEW_ZEROED(run, by_item, sets.n_items);
    for (int64_t row = 0; row < sets.n_rows; row++) {
        const uint64_t bit = (uint64_t)(!weights || weights[row] > 0) << groups[row];
        for (int64_t at = sets.indptr[row], end = sets.indptr[row + 1]; at < end; at++)
            by_item[sets.indices[at]].groups |= bit;
    }
    int64_t n_entries = 0;
    for (int64_t item = 0; item < sets.n_items; item++) {
        by_item[item].start = n_entries;
        n_entries += fc_count_bits(by_item[item].groups);
    }
    FC_TRY(fc_tally_reserve(run, out, n_entries));
    const fc_tally tally = *out;
    memset(tally.counts, 0, (size_t)n_entries * sizeof *tally.counts);
    for (int64_t row = 0; row < sets.n_rows; row++) {
        const int32_t group = groups[row];
        const uint64_t lower = ((uint64_t)1 << group) - 1;
        const double weight = weights ? weights[row] : 1;
        for (int64_t at = sets.indptr[row], end = sets.indptr[row + 1]; weight > 0 && at < end;
             at++) {
            const int32_t item = sets.indices[at];
            const int64_t place = by_item[item].start + fc_count_bits(by_item[item].groups & lower);
            tally.items[place] = item;
            tally.groups[place] = group;
            tally.counts[place] += weight;
        }
    }
    fc_free(run, by_item);
    return FC_OK;
}
