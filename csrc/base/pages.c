/* Writes a zero to each page of a large block, in order. */
#include "base/pages.h"

enum { PAGE = 4096, STEP = 4 << 20, LEAST_BYTES = 6 << 20 };

static fc_status touch(void *data, int64_t begin, int64_t end, int worker) {
    (void)worker;
    for (int64_t at = begin; at < end; at += PAGE)
        ((char *)data)[at] = 0;
    return FC_OK;
}

fc_status fc_touch_pages(fc_run *run, void *data, int64_t bytes) {
    return bytes < LEAST_BYTES ? FC_OK : fc_parallel_for(run, bytes, STEP, touch, data);
}
