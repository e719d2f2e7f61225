/* What the join asks of its kernels. */
#ifndef FC_JOIN_TILE_H
#define FC_JOIN_TILE_H

#include "neighbors/join.h"

enum { FC_PANEL = 32, FC_PAIRS_HELD = 1024 };

typedef struct {
    _Alignas(64) const fc_side *queries, *rows; /* the same in a self-join */
    const fc_handler *handler;
    fc_isa isa;
    int worker;
    int64_t idle;   /* tiles since shadows last paid */
    int32_t *panel; /* fc_panel_words of scratch */
    fc_pair *pairs; /* FC_PAIRS_HELD of scratch */
} fc_tiler;

typedef struct {
    const fc_side *side;
    const int32_t *positions;
    int64_t number, count;
    int32_t cell; /* -1 without centres */
} fc_strip;

/* Shows the handler the pairs of two strips, or of one with itself. */
fc_status fc_join_strips(fc_tiler *tiler, const fc_strip *a, const fc_strip *b);

FC_INLINE int64_t fc_panel_words(const fc_rounded *rounded) {
    return FC_PANEL * (fc_round_up(rounded->n_words, 16) + fc_ceil_div(rounded->n_words, 16));
}

/* Shows the handler the pairs of positions a[i] and b[j]; only those with i < j when a == b. */
FC_DECLARE_KERNEL(fc_status, fc_join_tile,
                  (const fc_tiler *tiler, const int32_t *a, int64_t n_a, const int32_t *b,
                   int64_t n_b));

/* The products of the rows at these positions with one rounded row, each within 2^-21 of the
 * product of their lengths. `scratch` is as large as a panel. */
FC_DECLARE_KERNEL(void, fc_project,
                  (const fc_rounded *rows, const int32_t *positions, int64_t count,
                   const fc_rounded *others, int32_t other, int32_t *scratch, float *products));

#endif
