/* Under a prior, steps that creep gather momentum (Nesterov's), and lose it where they overshoot.
 */
#include "mixture/climb.h"

#include <math.h>

#include "mixture/prior.h"

#define CREEP 0.6 /* a step's gain over the last one's */
#define MOST_MOMENTUM 0.85
#define PATIENCE 15 /* a climb gives up once so many more steps like its last wouldn't do */

enum { STEPS_PER_PRIOR = 8, AHEAD = 2 /* the model with momentum; the others take turns */ };

fc_status fc_climb_step(fc_run *run, fc_climb *climb) {
    const fc_family *family = &climb->family;
    const fc_components *models = climb->models;
    const int64_t step = climb->n_steps;
    double total = 0;
    for (int64_t c = 0; c < family->n_clusters; c++)
        total += climb->sums.sizes[c];
    const double score = climb->sums.log_likelihood / total;
    const double last = step ? climb->score : -INFINITY, gain = fabs(score - last);
    if (climb->current == AHEAD && score < last - climb->limits.tol) {
        climb->current = climb->plain;
        climb->n_creeping = 0;
        return FC_OK;
    }
    const bool creeps =
        family->has_prior && score > last && (climb->n_creeping || gain > CREEP * climb->gain);
    const bool is_beaten = step > 1 && score + PATIENCE * gain < climb->limits.rival;
    climb->score = score;
    climb->gain = gain;
    climb->is_done = gain < climb->limits.tol || is_beaten || step == climb->limits.max_steps;
    if (climb->is_done)
        return FC_OK;
    if (family->has_prior && (step == 3 || step % STEPS_PER_PRIOR == 0))
        FC_TRY(fc_choose_prior(run, family, &climb->sums, &climb->prior));
    const int before = climb->plain, plain = climb->plain = !before;
    FC_TRY(fc_maximize(run, family, &models[climb->current], &climb->sums, &climb->prior,
                       &models[plain]));
    climb->n_steps++;
    climb->n_creeping = creeps && step ? climb->n_creeping + 1 : 0;
    climb->current = climb->n_creeping ? AHEAD : plain;
    if (!climb->n_creeping)
        return FC_OK;
    const double momentum = (double)(climb->n_creeping + 1) / (double)(climb->n_creeping + 3);
    return fc_carry_on(run, family, &models[before], &models[plain],
                       FC_MIN(momentum, MOST_MOMENTUM), &models[AHEAD]);
}
