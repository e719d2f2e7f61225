/* Reads and writes a vector of clusters in the lines of pass.h. For *.simd.c files. */
#ifndef FC_MIXTURE_LINES_H
#define FC_MIXTURE_LINES_H

#include "mixture/pass.h"
#include "simd/elementary.h"

FC_INLINE vd line(const double *lines, int64_t at) { return vd_load(lines + at * FC_LINE); }
FC_INLINE void set_line(double *lines, int64_t at, vd x) { vd_store(lines + at * FC_LINE, x); }
FC_INLINE void add_to_line(double *lines, int64_t at, vd x) {
    set_line(lines, at, vd_add(line(lines, at), x));
}

#endif
