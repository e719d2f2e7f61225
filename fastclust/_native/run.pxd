from libc.stdint cimport int32_t, int64_t


cdef extern from "base/run.h" nogil:
    ctypedef enum fc_status:
        FC_OK
        FC_NO_MEMORY
        FC_OVER_BUDGET
        FC_CANCELLED

    ctypedef struct fc_audit:
        int64_t until_failure
        int64_t live_blocks

    ctypedef struct fc_pool:
        int64_t budget
        int64_t peak
        fc_audit *audit

    ctypedef struct fc_run:
        int isa
        fc_pool pool
        int64_t bytes_needed


cdef extern from "base/points.h":
    ctypedef enum fc_storage:
        FC_FLOAT64
        FC_FLOAT32
        FC_FLOAT16
        FC_BFLOAT16
        FC_INT8
        FC_UINT8

    ctypedef struct fc_points:
        const void *values
        int64_t n_rows
        int64_t n_columns
        fc_storage storage


cdef extern from "base/graph.h":
    ctypedef struct fc_graph:
        int64_t n_rows
        int64_t *indptr
        int32_t *indices
        double *data


cdef extern from "spaces/sets.h":
    ctypedef struct fc_sets:
        int64_t n_rows
        int64_t n_items
        const int64_t *indptr
        const int32_t *indices
        const double *weights
        int32_t items_per_step


cdef class Run:
    cdef fc_run *c
    cdef object report, error, last_stage
    cdef bint was_refused
    cdef public str advice
    cdef readonly int n_threads
    cdef readonly int64_t budget

    # Raises the exception that a status stands for.
    cdef int check(self, fc_status status) except -1
    # Turns a block from fc_alloc into a 1-D array of `count` items that owns it.
    cdef object adopt(self, void *data, int64_t count, object dtype)


cdef class Kept:
    cdef fc_pool pool
    cdef object source

    # Takes over all that the run holds once `status` is fine, and keeps `source` alive.
    cdef int take(self, Run run, fc_status status, object source) except -1


# Borrowed views: the Python object must outlive them.
cdef int view_points(object values, fc_points *points) except -1
cdef int view_sets(object rows, fc_sets *sets) except -1
