/* A radix sort from the front, seven bytes at a time. A text is read only as far as it is like
 * another, and the stretches that are still to sort wait on a stack. */
#include "encode/text_order.h"

#include "base/sort.h"

enum { STEP = 7, GOES_ON = STEP + 1, TEXTS_PER_CHECK = 1 << 16 };

typedef struct {
    int32_t begin, end; /* in the order: these texts are alike in their first `depth` bytes */
    int64_t depth;
} stretch;

/* The last byte says how many are left, so that a text comes before its continuations. */
static uint64_t key_of(fc_text text, int64_t depth) {
    const int64_t left = FC_MIN(text.length - depth, GOES_ON);
    uint64_t key = (uint64_t)left;
    for (int64_t i = 0; i < FC_MIN(left, STEP); i++)
        key |= (uint64_t)(unsigned char)text.bytes[depth + i] << 8 * (STEP - i);
    return key;
}

/* Marks in `is_new` each text of the order that differs from the one before. */
static fc_status sort_texts(fc_run *run, const fc_text *texts, int32_t count, int32_t *order,
                            bool *is_new) {
    uint64_t *keys;
    stretch *waiting;
    FC_NEW(run, keys, count);
    FC_NEW(run, waiting, count / 2 + 1);
    waiting[0] = (stretch){0, count, 0};
    for (int64_t n_waiting = 1, n_read = 0; n_waiting;) {
        const stretch s = waiting[--n_waiting];
        for (int32_t i = s.begin; i < s.end; i++) {
            keys[i] = key_of(texts[order[i]], s.depth);
            if (++n_read % TEXTS_PER_CHECK == 0)
                FC_TRY(fc_check(run));
        }
        FC_TRY(fc_sort_by_key(run, keys + s.begin, order + s.begin, s.end - s.begin));
        for (int32_t first = s.begin, end = first; first < s.end; first = end) {
            while (end < s.end && keys[end] == keys[first])
                end++;
            is_new[first] = true;
            if (end - first > 1 && (keys[first] & 255) == GOES_ON)
                waiting[n_waiting++] = (stretch){first, end, s.depth + STEP};
        }
    }
    FC_FREE_ALL(run, keys, waiting);
    return FC_OK;
}

fc_status fc_order_texts(fc_run *run, const fc_text *texts, int64_t count, int32_t *places,
                         int32_t *firsts, int64_t *n_distinct) {
    bool *is_new;
    FC_NEW_ZEROED(run, is_new, count);
    for (int32_t i = 0; i < count; i++)
        firsts[i] = i;
    FC_TRY(sort_texts(run, texts, (int32_t)count, firsts, is_new));
    int32_t place = -1;
    for (int32_t i = 0; i < count; i++) {
        const int32_t text = firsts[i];
        if (is_new[i])
            firsts[++place] = text;
        places[text] = place;
        if (i % TEXTS_PER_CHECK == TEXTS_PER_CHECK - 1)
            FC_TRY(fc_check(run));
    }
    *n_distinct = place + 1;
    fc_free(run, is_new);
    return FC_OK;
}
