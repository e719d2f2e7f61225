/* The run context. Its threads start at the first loop that can use them and are joined when the
 * run closes. Between loops they spin briefly and then sleep. The opening thread is worker 0 and
 * never waits for a thread that has not entered the loop, so a busy machine only costs speed. */
#define _GNU_SOURCE
#include "base/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/platform.h"

#define POLL_SECONDS 0.03
#define SPIN_SECONDS 200e-6

typedef struct {
    fc_run *run;
    fc_thread thread;
    int worker;
} member;

typedef struct {
    fc_task task;
    void *context;
    int64_t n, grain;
    bool reports;
} loop;

typedef struct fc_control {
    fc_run run;
    _Atomic int status;

    fc_poll poll;
    void *owner;
    fc_thread_id opener;
    double next_poll;
    const char *stage;
    int64_t total;
    loop current;
    bool in_loop;

    char apart[64]; /* tasks keep reading what is above, and writing what is below */
    _Atomic int64_t done, next_item, round;
    _Atomic int inside, asleep;
    atomic_bool admitting, closing;
    fc_gate gate;
    int n_threads, n_members;
    member members[];
} fc_control;

static fc_status fail(fc_run *run, fc_status status, double bytes_needed) {
    int expected = FC_OK;
    if (atomic_compare_exchange_strong(&run->control->status, &expected, status))
        run->bytes_needed = (int64_t)FC_MIN(bytes_needed, 9e18);
    return fc_run_status(run);
}

fc_run *fc_run_open(int n_threads, fc_isa isa, int64_t budget, fc_poll poll, void *owner,
                    fc_audit *audit) {
    fc_control *control = calloc(1, sizeof *control + n_threads * sizeof(member));
    if (!control)
        return NULL;
    control->run = (fc_run){
        .isa = isa, .bits_isa = fc_bits_isa(isa), .dots_isa = fc_dots_isa(isa), .control = control};
    fc_pool_init(&control->run.pool, budget, audit);
    fc_gate_init(&control->gate);
    control->n_threads = n_threads;
    control->poll = poll;
    control->owner = owner;
    control->opener = fc_this_thread();
    control->next_poll = fc_seconds() + POLL_SECONDS;
    return &control->run;
}

static void start_round(fc_control *control) {
    atomic_fetch_add(&control->round, 1);
    if (atomic_load(&control->asleep)) {
        fc_gate_lock(&control->gate);
        fc_gate_wake_all(&control->gate);
        fc_gate_unlock(&control->gate);
    }
}

void fc_run_close(fc_run *run) {
    fc_control *control = run->control;
    atomic_store(&control->closing, true);
    start_round(control);
    for (int i = 0; i < control->n_members; i++)
        fc_thread_join(control->members[i].thread);
    fc_gate_destroy(&control->gate);
    fc_pool_clear(&run->pool);
    free(control);
}

fc_status fc_run_status(const fc_run *run) {
    return (fc_status)atomic_load_explicit(&run->control->status, memory_order_relaxed);
}

void fc_run_forgive_budget(fc_run *run) {
    int expected = FC_OVER_BUDGET;
    fc_pool_clear(&run->pool);
    atomic_compare_exchange_strong(&run->control->status, &expected, FC_OK);
}

static fc_status poll_now(fc_run *run) {
    fc_control *control = run->control;
    int64_t done = atomic_load(&control->done);
    if (control->poll && fc_run_status(run) == FC_OK &&
        control->poll(control->owner, control->stage, FC_MIN(done, control->total), control->total))
        fail(run, FC_CANCELLED, 0);
    control->next_poll = fc_seconds() + POLL_SECONDS;
    return fc_run_status(run);
}

fc_status fc_check(fc_run *run) {
    if (fc_is_this_thread(run->control->opener) && fc_seconds() >= run->control->next_poll)
        return poll_now(run);
    return fc_run_status(run);
}

fc_status fc_stage(fc_run *run, const char *name, int64_t total) {
    fc_control *control = run->control;
    if (control->in_loop)
        return fc_check(run);
    bool renamed = !control->stage || strcmp(control->stage, name) != 0;
    control->stage = name;
    control->total = total;
    atomic_store(&control->done, 0);
    return renamed ? poll_now(run) : fc_check(run);
}

fc_status fc_advance(fc_run *run, int64_t amount) {
    if (amount)
        atomic_fetch_add_explicit(&run->control->done, amount, memory_order_relaxed);
    return fc_check(run);
}

static fc_status run_chunk(fc_run *run, const loop *job, int64_t begin, int worker) {
    int64_t end = FC_MIN(begin + job->grain, job->n);
    fc_status status = job->task(job->context, begin, end, worker);
    if (status != FC_OK)
        return fail(run, status, 0);
    return job->reports ? fc_advance(run, end - begin) : fc_check(run);
}

static void take_chunks(fc_run *run, int worker) {
    const loop job = run->control->current;
    int64_t begin;
    while ((begin = atomic_fetch_add(&run->control->next_item, job.grain)) < job.n &&
           run_chunk(run, &job, begin, worker) == FC_OK) {
    }
}

static void await_round_after(fc_control *control, int64_t seen) {
    double until = fc_seconds() + SPIN_SECONDS;
    for (int spins = 1; atomic_load(&control->round) == seen; spins++) {
        if (spins % 1024 || fc_seconds() < until)
            continue;
        fc_gate_lock(&control->gate);
        atomic_fetch_add(&control->asleep, 1);
        while (atomic_load(&control->round) == seen)
            fc_gate_wait(&control->gate);
        atomic_fetch_sub(&control->asleep, 1);
        fc_gate_unlock(&control->gate);
    }
}

static FC_THREAD_RESULT serve(void *argument) {
    member *self = argument;
    fc_control *control = self->run->control;
    for (;;) {
        int64_t seen = atomic_load(&control->round);
        if (atomic_load(&control->closing))
            return 0;
        /* Entering before looking means the opener either waits for us or has already shut. */
        atomic_fetch_add(&control->inside, 1);
        if (atomic_load(&control->admitting))
            take_chunks(self->run, self->worker);
        atomic_fetch_sub(&control->inside, 1);
        await_round_after(control, seen);
    }
}

/* A thread that the system refuses is done without. */
static void recruit(fc_run *run, int64_t n_chunks) {
    fc_control *control = run->control;
    while (control->n_members + 1 < FC_MIN(control->n_threads, n_chunks)) {
        member *joining = &control->members[control->n_members];
        joining->run = run;
        joining->worker = control->n_members + 1;
        if (!fc_thread_start(&joining->thread, serve, joining))
            return;
        control->n_members++;
    }
}

static void await_members(fc_run *run) {
    double until = fc_seconds() + SPIN_SECONDS;
    for (int64_t spins = 1; atomic_load(&run->control->inside); spins++) {
        if (spins % 1024 || fc_seconds() < until)
            continue;
        fc_check(run);
        fc_nap();
    }
}

static fc_status run_loop(fc_run *run, loop job) {
    fc_control *control = run->control;
    FC_TRY(fc_run_status(run));
    job.grain = FC_MAX(FC_MIN(job.grain, job.n), 1);
    if (control->in_loop) {
        job.reports = false;
        for (int64_t begin = 0; begin < job.n; begin += job.grain)
            FC_TRY(run_chunk(run, &job, begin, 0));
        return FC_OK;
    }
    control->current = job;
    control->in_loop = true;
    atomic_store(&control->next_item, 0);
    if (control->n_threads > 1 && job.n > job.grain) {
        atomic_store(&control->admitting, true);
        start_round(control);
        recruit(run, fc_ceil_div(job.n, job.grain));
        take_chunks(run, 0);
        atomic_store(&control->admitting, false);
        await_members(run);
    } else {
        take_chunks(run, 0);
    }
    control->in_loop = false;
    return fc_run_status(run);
}

fc_status fc_parallel_for(fc_run *run, int64_t n, int64_t grain, fc_task task, void *context) {
    return run_loop(run, (loop){task, context, n, grain, false});
}

fc_status fc_parallel_stage(fc_run *run, const char *name, int64_t n, int64_t grain, fc_task task,
                            void *context) {
    FC_TRY(fc_stage(run, name, n));
    return run_loop(run, (loop){task, context, n, grain, true});
}

int fc_workers(const fc_run *run) { return run->control->in_loop ? 1 : run->control->n_threads; }

void *fc_alloc(fc_run *run, int64_t count, size_t item_size, bool zeroed) {
    fc_status status;
    void *data = fc_pool_alloc(&run->pool, count, item_size, zeroed, &status);
    if (!data)
        fail(run, status, (double)fc_pool_used(&run->pool) + (double)count * (double)item_size);
    return data;
}

void *fc_resize(fc_run *run, void *data, int64_t count, size_t item_size) {
    void *moved = fc_alloc(run, count, item_size, false);
    if (moved && data) {
        memcpy(moved, data, FC_MIN(fc_block_bytes(data), fc_block_bytes(moved)));
        fc_free(run, data);
    }
    return moved;
}

void fc_free(fc_run *run, void *data) { fc_pool_free(&run->pool, data); }

int64_t fc_bytes_left(fc_run *run) { return run->pool.budget - fc_pool_used(&run->pool); }

fc_status fc_require(fc_run *run, double bytes) {
    if (bytes <= (double)fc_bytes_left(run))
        return FC_OK;
    return fail(run, FC_OVER_BUDGET, (double)fc_pool_used(&run->pool) + bytes);
}
