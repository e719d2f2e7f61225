/* Among many medoids, a candidate changes nothing for most rows: only for those that are nearer to
 * it than to their second medoid. So its line of a matrix is searched for those, and what they save
 * is taken off each medoid's loss without it. That rules out nearly all candidates that can't gain.
 */
#ifndef FC_CENTERS_SWAP_SCREEN_H
#define FC_CENTERS_SWAP_SCREEN_H

#include "spaces/closest.h"

typedef struct {
    const fc_two_nearest *rows;
    const double *weights; /* may be NULL */
    int64_t n;
    int32_t k;
    double *seconds;  /* by row */
    double *removals; /* by medoid: a lower bound on that loss, with room for all rounding */
    double least_removal;
} fc_swap_screen;

FC_INLINE fc_status fc_swap_screen_open(fc_run *run, fc_swap_screen *screen,
                                        const fc_two_nearest *rows, const double *weights,
                                        int64_t n, int32_t k) {
    *screen = (fc_swap_screen){rows, weights, n, k, NULL, NULL, 0};
    FC_NEW(run, screen->seconds, n);
    FC_NEW(run, screen->removals, k);
    return FC_OK;
}

/* Call this whenever the rows' medoids have changed. */
FC_DECLARE_KERNEL(void, fc_swap_screen_set, (fc_swap_screen * screen));

/* False if the candidate with this line can't lower the cost. Else `changes` gets the very bits
 * that fc_add_swap_changes would give it, at a width of 1. Negative cells count as 0. */
FC_DECLARE_KERNEL(bool, fc_changes_if_hopeful,
                  (const fc_swap_screen *screen, const double *line, double *changes));

#endif
