/* A hash table with linear probing, at most half full. O(bytes).
 * A view is two words. The first has the length and four bytes; the second the other bytes of a
 * short text, or else where a long one lies, which the table replaces by a hash of it. */
#include "encode/texts.h"

#include <string.h>

enum { LONGEST_INLINE = 12, COVERED = 32, BATCH = 256 };

typedef struct {
    uint64_t head, rest;
    int32_t entry; /* a code plus one, or 0 when free */
} slot;

FC_INLINE uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Lengths can't be predicted, so a long text's first COVERED bytes are four words that overlap. */
FC_INLINE int64_t word_place(int64_t length, int i) { return FC_MIN(length - 8, 8 * i); }

FC_INLINE uint64_t hash_long(fc_text text) {
    uint64_t hash = 0;
    FC_UNROLL for (int i = 0; i < COVERED / 8; i++) hash =
        (hash << 13 | hash >> 51) + word_at(text.bytes + word_place(text.length, i));
    for (int64_t at = COVERED; at < text.length; at += 8)
        hash = fc_mix(hash) + word_at(text.bytes + FC_MIN(at, text.length - 8));
    return hash;
}

FC_INLINE bool long_differs(const char *other, fc_text text) {
    uint64_t apart = 0;
    FC_UNROLL for (int i = 0; i < COVERED / 8; i++) {
        const int64_t at = word_place(text.length, i);
        apart |= word_at(other + at) ^ word_at(text.bytes + at);
    }
    return apart || (text.length > COVERED && memcmp(other, text.bytes, (size_t)text.length));
}

FC_INLINE uint64_t home_of(uint64_t head, uint64_t rest) {
    return fc_mix(head * 0x9e3779b97f4a7c15u + rest);
}

static fc_status grow(fc_run *run, slot **slots, int64_t *n_slots) {
    const int64_t n_grown = FC_MAX(2 * *n_slots, 4 * BATCH);
    slot *grown;
    FC_NEW_ZEROED(run, grown, n_grown);
    for (int64_t old = 0; old < *n_slots; old++) {
        if (old % 65536 == 0)
            FC_TRY(fc_check(run));
        const slot moving = (*slots)[old];
        if (!moving.entry)
            continue;
        uint64_t at = home_of(moving.head, moving.rest);
        while (grown[at &= (uint64_t)n_grown - 1].entry)
            at++;
        grown[at] = moving;
    }
    fc_free(run, *slots);
    *slots = grown;
    *n_slots = n_grown;
    return FC_OK;
}

/* Returns the new count of texts. */
static int32_t code_rows(const fc_arrow_array *array, int64_t begin, int64_t end, slot *slots,
                         uint64_t mask, fc_text *texts, int32_t count, int32_t *codes) {
    const uint8_t *is_valid = array->null_count ? array->buffers[0] : NULL;
    const char *views = array->buffers[1];
    for (int64_t row = begin, place = array->offset + begin; row < end; row++, place++) {
        if (is_valid && !(is_valid[place >> 3] >> (place & 7) & 1)) {
            codes[row] = -1;
            continue;
        }
        const char *view = views + 16 * place;
        int32_t fields[4];
        memcpy(fields, view, sizeof fields);
        fc_text text = {view + 4, fields[0]};
        const bool is_long = text.length > LONGEST_INLINE;
        if (is_long)
            text.bytes = (const char *)array->buffers[2 + fields[2]] + fields[3];
        const uint64_t head = word_at(view), rest = is_long ? hash_long(text) : word_at(view + 8);
        uint64_t at = home_of(head, rest) & mask;
        while (slots[at].entry &&
               (slots[at].head != head || slots[at].rest != rest ||
                (is_long && long_differs(texts[slots[at].entry - 1].bytes, text))))
            at = (at + 1) & mask;
        if (!slots[at].entry) {
            texts[count] = text;
            slots[at] = (slot){head, rest, ++count};
        }
        codes[row] = slots[at].entry - 1;
    }
    return count;
}

fc_status fc_factorize_texts(fc_run *run, const fc_arrow_array *array, int32_t *codes,
                             fc_text **texts, int64_t *n_texts) {
    slot *slots = NULL;
    int64_t n_slots = 0;
    int32_t count = 0;
    *texts = NULL;
    for (int64_t begin = 0; begin < array->length; begin += BATCH) {
        if ((int64_t)count + BATCH > n_slots / 2) {
            FC_TRY(grow(run, &slots, &n_slots));
            FC_RESIZE(run, *texts, n_slots / 2);
        }
        count = code_rows(array, begin, FC_MIN(begin + BATCH, array->length), slots,
                          (uint64_t)n_slots - 1, *texts, count, codes);
        FC_TRY(fc_check(run));
    }
    fc_free(run, slots);
    *n_texts = count;
    return FC_OK;
}
