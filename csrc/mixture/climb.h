/* Steps of EM until one gains little. The caller makes the passes, so the rows can be anywhere. */
#ifndef FC_MIXTURE_CLIMB_H
#define FC_MIXTURE_CLIMB_H

#include "mixture/maximize.h"

typedef struct {
    double tol;   /* nats a row */
    double rival; /* a score: the climb gives up once it can't beat that */
    int64_t max_steps;
} fc_climb_limits;

typedef struct {
    fc_family family;
    fc_climb_limits limits;
    /* The caller's space. The first model is the start, and a family without a prior keeps this. */
    fc_components models[3];
    fc_prior prior;
    fc_expectation sums;

    /* Zeros at the start. */
    int current; /* the model to take the next sums under, and in the end the result */
    int plain;   /* the one that the last M step gave */
    int64_t n_steps, n_creeping;
    double score, gain; /* the mean log-likelihood of a row under the blur, and its last change */
    bool is_done;
} fc_climb;

/* Call it with the sums of the current model under the prior's blur, until it is done. */
fc_status fc_climb_step(fc_run *run, fc_climb *climb);

#endif
