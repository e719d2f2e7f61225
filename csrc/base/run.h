/* The context of one call: its threads, memory, cancellation, progress and instruction set.
 *
 * Closing a run joins its threads and frees all that was allocated from it, so code returns
 * straight away on any failure. Free large blocks early to keep the peak low. The first failure
 * sticks: every later loop and check reports it. */
#ifndef FC_RUN_H
#define FC_RUN_H

#include "base/pool.h"
#include "simd/dispatch.h"

/* Called on the opening thread, at each stage and about every 30 ms. Non-zero cancels the run. */
typedef int (*fc_poll)(void *owner, const char *stage, int64_t done, int64_t total);

typedef struct fc_run {
    fc_isa isa;      /* for *.simd.c kernels */
    fc_isa bits_isa; /* for *.bits.c kernels: AVX-512 popcount is a feature of its own */
    fc_isa dots_isa; /* for *.dots.c kernels: so are VNNI and Arm's dot products */
    struct fc_control *control;
    int64_t bytes_needed; /* the figure behind FC_OVER_BUDGET */
    char before_pool[64]; /* every thread keeps reading the rest, and writing the pool */
    fc_pool pool;
    char after_pool[64];
} fc_run;

/* NULL without memory. poll and audit may be NULL. */
fc_run *fc_run_open(int n_threads, fc_isa isa, int64_t budget, fc_poll poll, void *owner,
                    fc_audit *audit);
void fc_run_close(fc_run *run);
fc_status fc_run_status(const fc_run *run);
/* Between calls: after FC_OVER_BUDGET, frees all that the run holds and lets it try something
 * smaller. Any other failure stays. */
void fc_run_forgive_budget(fc_run *run);

/* Long serial loops and long tasks call this every few milliseconds. It costs about 30 ns. */
fc_status fc_check(fc_run *run);

/* Progress. fc_stage is ignored inside a parallel loop; fc_advance is safe anywhere, and checks. */
fc_status fc_stage(fc_run *run, const char *name, int64_t total);
fc_status fc_advance(fc_run *run, int64_t amount);

/* A task handles items [begin, end). `worker` is below fc_workers(run), and indexes scratch space:
 * no result may depend on it. */
typedef fc_status (*fc_task)(void *context, int64_t begin, int64_t end, int worker);

/* Hands out [0, n) in chunks of exactly `grain` items (the last may be short), whatever the thread
 * count, so begin / grain numbers a chunk for an ordered reduction. The run is checked between
 * chunks. A round costs about 1 us. Inside a task, a nested loop runs serially as worker 0. */
fc_status fc_parallel_for(fc_run *run, int64_t n, int64_t grain, fc_task task, void *context);
/* The same, reported as a stage of n items. */
fc_status fc_parallel_stage(fc_run *run, const char *name, int64_t n, int64_t grain, fc_task task,
                            void *context);
/* How many workers a loop started from here can have: 1 inside a task. */
int fc_workers(const fc_run *run);

/* NULL on failure, which fails the run. */
void *fc_alloc(fc_run *run, int64_t count, size_t item_size, bool zeroed);
/* Moves a block (or NULL) to one of `count` items. On failure the old block stays. */
void *fc_resize(fc_run *run, void *data, int64_t count, size_t item_size);
void fc_free(fc_run *run, void *data);
/* Fails the run at once if this many more bytes would pass the budget. */
fc_status fc_require(fc_run *run, double bytes);
int64_t fc_bytes_left(fc_run *run);

#define FC_ASSIGN_OR_RETURN(run, pointer, allocation) \
    do {                                              \
        if (!((pointer) = (allocation)))              \
            return fc_failure(run);                   \
    } while (0)
#define FC_NEW(run, pointer, count) \
    FC_ASSIGN_OR_RETURN(run, pointer, fc_alloc(run, count, sizeof *(pointer), false))
#define FC_NEW_ZEROED(run, pointer, count) \
    FC_ASSIGN_OR_RETURN(run, pointer, fc_alloc(run, count, sizeof *(pointer), true))
#define FC_RESIZE(run, pointer, count) \
    FC_ASSIGN_OR_RETURN(run, pointer, fc_resize(run, pointer, count, sizeof *(pointer)))

#define FC_FREE_ALL(run, ...)                                            \
    do {                                                                 \
        void *blocks_[] = {__VA_ARGS__};                                 \
        for (size_t i_ = 0; i_ < sizeof blocks_ / sizeof *blocks_; i_++) \
            fc_free(run, blocks_[i_]);                                   \
    } while (0)

/* A failed run's status is never FC_OK. Saying so inline lets the compiler see that FC_NEW's early
 * return is a failure. */
static inline fc_status fc_failure(const fc_run *run) {
    fc_status status = fc_run_status(run);
    return status == FC_OK ? FC_NO_MEMORY : status;
}

#endif
