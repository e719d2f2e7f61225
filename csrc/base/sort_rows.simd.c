/* Short lists are sorted by counting each row's lessers, which has no branch and vectorises.
 * Longer ones take a radix sort by bytes. */
#include "base/sort_rows.h"

#include <string.h>

#include "simd/vec.h"

enum { SHORT = 8 * VF_LANES, BLOCK = 16 };

static void sort_by_rank(int32_t *rows, int count) {
    int32_t copy[SHORT + BLOCK];
    memcpy(copy, rows, count * sizeof *rows);
    memset(copy + count, 0, BLOCK * sizeof *rows);
    for (int first = 0; first < count; first += BLOCK) {
        int32_t ranks[BLOCK] = {0};
        for (int other = 0; other < count; other++)
            FC_KEEP_LOOP for (int i = 0; i < BLOCK; i++) ranks[i] += copy[other] < copy[first + i];
        for (int i = 0; i < FC_MIN(BLOCK, count - first); i++)
            rows[ranks[i]] = copy[first + i];
    }
}

void FC_SIMD(fc_sort_rows)(int32_t *rows, int64_t count, int64_t bound, int32_t *scratch) {
    if (count <= SHORT) {
        sort_by_rank(rows, (int)count);
        return;
    }
    int32_t *from = rows, *to = scratch;
    for (int shift = 0; (bound - 1) >> shift; shift += 8) {
        int32_t places[257] = {0}, *emptied = from;
        for (int64_t i = 0; i < count; i++)
            places[(from[i] >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            places[digit] += places[digit - 1];
        for (int64_t i = 0; i < count; i++)
            to[places[from[i] >> shift & 255]++] = from[i];
        from = to;
        to = emptied;
    }
    if (from != rows)
        memcpy(rows, from, count * sizeof *rows);
}
