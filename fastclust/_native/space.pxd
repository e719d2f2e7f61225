from libc.stdint cimport int32_t, int64_t

from fastclust._native.run cimport fc_graph, fc_points, fc_sets


cdef extern from "base/sparse.h":
    ctypedef struct fc_sparse:
        int64_t n_rows
        int64_t n_columns
        const int64_t *indptr
        const int32_t *indices
        const float *narrow
        const double *wide

cdef extern from "spaces/metrics.h":
    ctypedef struct fc_metric:
        const char *name
        double radius

    const fc_metric *fc_metric_at(int64_t place)
    const fc_metric *fc_metric_named(const char *name)
    const fc_metric *fc_sparse_metric_named(const char *name)

cdef extern from "spaces/space.h":
    ctypedef enum fc_layout:
        FC_FULL
        FC_UPPER
        FC_CONDENSED
        FC_SPARSE

    ctypedef struct fc_space:
        const fc_metric *metric
        int64_t n_rows
        double parameter
        fc_points points
        const double *lengths
        const double *ranges
        fc_sparse sparse
        fc_sets sets
        fc_layout layout
        int64_t n_lines
        const int32_t *ids
        fc_graph graph


# Borrowed views: the source must outlive them.
cdef int view_sparse(object source, fc_sparse *rows) except -1
cdef int view_space(object source, fc_space *space) except -1
