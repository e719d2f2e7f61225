/* Pairs that workers note down during a join, up to an allowance, to be gone through afterwards. */
#ifndef FC_PAIR_LOG_H
#define FC_PAIR_LOG_H

#include "neighbors/join.h"

enum { FC_PAGE_PAIRS = 1024 };

typedef struct fc_page {
    struct fc_page *next;
    int64_t count;
    fc_pair pairs[FC_PAGE_PAIRS];
    double reduced[]; /* if the log keeps them */
} fc_page;

typedef struct {
    fc_page **pages; /* a list for each worker */
    int n_workers;
    size_t page_size;
    _Atomic int64_t pages_left; /* below 0 once a pair was lost */
} fc_pair_log;

static inline fc_status fc_log_init(fc_run *run, fc_pair_log *log, bool with_distances,
                                    int64_t bytes) {
    log->n_workers = fc_workers(run);
    log->page_size = sizeof(fc_page) + (with_distances ? FC_PAGE_PAIRS * sizeof(double) : 0);
    atomic_init(&log->pages_left, bytes / (int64_t)log->page_size);
    FC_NEW_ZEROED(run, log->pages, log->n_workers);
    return FC_OK;
}

static inline bool fc_log_is_whole(fc_pair_log *log) { return atomic_load(&log->pages_left) >= 0; }

static inline fc_status fc_log_pair(fc_run *run, fc_pair_log *log, int worker, fc_pair pair,
                                    const double *reduced) {
    fc_page *page = log->pages[worker];
    if (!page || page->count == FC_PAGE_PAIRS) {
        if (!fc_log_is_whole(log) || atomic_fetch_sub(&log->pages_left, 1) <= 0)
            return FC_OK;
        FC_ASSIGN_OR_RETURN(run, page, fc_alloc(run, 1, log->page_size, false));
        page->next = log->pages[worker];
        page->count = 0;
        log->pages[worker] = page;
    }
    if (reduced)
        page->reduced[page->count] = *reduced;
    page->pairs[page->count++] = pair;
    return FC_OK;
}

#define FC_FOR_EACH_PAGE(page, log)                              \
    for (int worker_ = 0; worker_ < (log)->n_workers; worker_++) \
        for (const fc_page *page = (log)->pages[worker_]; page; page = page->next)

static inline void fc_log_free(fc_run *run, fc_pair_log *log) {
    for (int worker = 0; worker < log->n_workers; worker++)
        for (fc_page *page = log->pages[worker], *next; page; page = next) {
            next = page->next;
            fc_free(run, page);
        }
    fc_free(run, log->pages);
}

#endif
