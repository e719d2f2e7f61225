/* Probing the inverted index of sets.
 *
 * At their first common item, two rows share at most the shorter of their rests. They also share
 * at most the marks that both have, plus one for each of the query's items whose mark another has
 * too. A row that fails there fails again at any later item, so only those that pass are flagged as
 * met. Ties go to the lower row. */
#include <math.h>

#include "neighbors/set_index.h"

/* Whether all items from this rank on have marks of their own, so that those give the overlap. */
FC_INLINE bool marks_are_items(const fc_set_index *index, int32_t rank) {
    return rank >= index->sets.n_items - SET_MARKS;
}

int64_t FC_SIMD(set_gather_candidates)(const fc_set_index *index, const set_probe *probe,
                                       int64_t prefix, double size) {
    const double share = index->least_similarity / (1 + index->least_similarity);
    const bool has_weights = index->sets.weights;
    int32_t *restrict near = probe->near;
    uint8_t *restrict met = probe->met;
    int64_t count = 0;
    for (int64_t i = 0; i < prefix; i++) {
        const int64_t *range = index->prefixes.starts + probe->prefix.ranks[i];
        const set_posting *p = index->prefixes.postings + range[0], *end = p + range[1] - range[0];
        const uint64_t marks = probe->prefix.marks[i];
        const double rest = probe->prefix.rests[i];
        const double hidden = rest - (double)fc_count_bits(marks);
        const bool is_exact = !has_weights && marks_are_items(index, probe->prefix.ranks[i]);
        while (p < end) {
            const set_posting *run_end = p + p->n_alike;
            const double other = has_weights ? index->sizes[p->row] : p->length;
            const double needed = share * (size + other);
            if (FC_MIN(rest, p->rest * other) < needed) {
                p = run_end;
                continue;
            }
            const int64_t n_marks = has_weights ? 0 : (int64_t)ceil(needed - hidden);
            const fc_overlap least = {(double)n_marks, size + other - (double)n_marks};
            const int32_t if_sure = -(is_exact && set_is_near(index->limit, least));
            for (; p < run_end; p++)
                if (fc_count_bits(p->marks & marks) >= n_marks) {
                    near[count] = p->row ^ if_sure;
                    count += !met[p->row];
                    met[p->row] = 1;
                }
        }
    }
    for (int64_t c = 0; c < count; c++)
        met[FC_MAX(near[c], ~near[c])] = 0;
    return count;
}

/* Positive if this overlap of rows with `items` between them beats the match, and 0 at a tie. */
FC_INLINE int64_t lead_over(set_match match, int64_t shared, int64_t items) {
    return shared * ((int64_t)match.either + match.shared) - match.shared * items;
}

FC_INLINE bool is_better(set_match a, set_match b) {
    return lead_over(b, a.shared, (int64_t)a.either + a.shared) + (a.row < b.row) > 0;
}

/* In a heap with the worst on top. */
FC_INLINE void replace_worst(set_match *heap, int64_t size, set_match match) {
    int64_t at = 0;
    for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && is_better(heap[child], heap[child + 1]);
        if (!is_better(match, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = match;
}

FC_INLINE int64_t count_shared(const fc_sets *sets, int32_t row, const uint8_t *in_query) {
    int64_t shared = 0;
    for (int64_t at = sets->indptr[row]; at < sets->indptr[row + 1]; at++)
        shared += in_query[sets->indices[at]];
    return shared;
}

void FC_SIMD(set_best_matches)(const fc_set_index *index, const set_probe *probe, int64_t prefix,
                               int64_t length, int32_t itself, bool breaks_ties, int64_t k,
                               set_match *best) {
    set_match worst = {0, 1, -1};
    int64_t n_met = 0;
    for (int64_t j = 0; j < k; j++)
        best[j] = worst;
    for (int64_t i = 0; i < prefix; i++) {
        const int64_t rest = prefix - i, *range = index->prefixes.starts + probe->prefix.ranks[i];
        const set_posting *p = index->prefixes.postings + range[0], *end = p + range[1] - range[0];
        const uint64_t marks = probe->prefix.marks[i];
        const int64_t hidden = rest - fc_count_bits(marks);
        const bool is_exact = marks_are_items(index, probe->prefix.ranks[i]);
        if (lead_over(worst, rest, length + rest) + breaks_ties <= 0)
            break;
        for (; p < end; p++) {
            const int64_t items = length + p->length;
            const int64_t most = FC_MIN(rest, (int64_t)((double)p->rest * p->length));
            const int64_t bound = FC_MIN(most, fc_count_bits(p->marks & marks) + hidden);
            const bool wins_ties = p->row < worst.row;
            if (lead_over(worst, bound, items) + wins_ties <= 0) {
                if (p->n_alike > 8 && lead_over(worst, most, items) + wins_ties <= 0)
                    p += p->n_alike - 1;
                continue;
            }
            if (probe->met[p->row] || p->row == itself)
                continue;
            probe->met[probe->near[n_met++] = p->row] = 1;
            const int64_t shared =
                is_exact ? bound : count_shared(&index->sets, p->row, probe->in_query);
            const set_match match = {(int32_t)shared, (int32_t)(items - shared), p->row};
            if (is_better(match, worst)) {
                replace_worst(best, k, match);
                worst = best[0];
                worst.row = breaks_ties ? worst.row : -1;
            }
        }
    }
    for (int64_t c = 0; c < n_met; c++)
        probe->met[probe->near[c]] = 0;
    for (int64_t size = k - 1; size > 0; size--) {
        const set_match last = best[0];
        replace_worst(best, size, best[size]);
        best[size] = last;
    }
}
