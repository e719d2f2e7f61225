/* The first touch of fresh memory, in steps that Ctrl-C can land between. */
#ifndef FC_PAGES_H
#define FC_PAGES_H

#include "base/run.h"

/* For a block that is unset or all zeros, and is about to be written in a scattered order or by a
 * loop without checks. The system first has to supply every page, which takes up to 2 s for a
 * gigabyte on a virtual machine that has given its idle memory back. */
fc_status fc_touch_pages(fc_run *run, void *data, int64_t bytes);
#define FC_TOUCH(run, pointer, count) \
    FC_TRY(fc_touch_pages(run, pointer, (count) * (int64_t)sizeof *(pointer)))

#endif
