"""The binding for CURE."""

from libc.stdint cimport int32_t, int64_t

from fastclust._native.run cimport Run, fc_points, fc_run, fc_status, view_points

import numpy as np


cdef extern from "cure/cure.h" nogil:
    ctypedef struct fc_cure_options:
        int64_t n_clusters
        int64_t n_representatives
        double shrink
        bint drop_outliers
        bint drop_clumps
        int64_t n_partitions
        int64_t table_bytes
    ctypedef struct fc_cure_sample:
        fc_points points
        const int32_t *partitions
    ctypedef struct fc_cure_result:
        int32_t *labels
        int64_t n_representatives
        int64_t n_merges
        int32_t *scattered_rows
        double *offsets
        double *merges
    fc_status fc_cure(fc_run *run, const fc_cure_sample *samples, int64_t count,
                      const fc_cure_options *options, fc_cure_result *results)

cdef enum:
    MOST_SAMPLES = 16


cdef adopt_fit(Run run, const fc_points *sample, fc_cure_result *found):
    offsets = run.adopt(found.offsets, found.n_representatives * sample.n_columns, np.float64)
    return (
        run.adopt(found.labels, sample.n_rows, np.int32),
        run.adopt(found.scattered_rows, found.n_representatives, np.int32),
        offsets.reshape(-1, sample.n_columns),
        run.adopt(found.merges, 4 * found.n_merges, np.float64).reshape(-1, 4),
    )


def represent(Run run, list given, settings):
    """CURE on each (values, partitions): its labels, scattered rows, their offsets and merges."""
    cdef fc_cure_sample[MOST_SAMPLES] samples
    cdef const int32_t[::1] partitions
    cdef int64_t i, count = len(given)
    assert 0 < count <= MOST_SAMPLES
    for i in range(count):
        view_points(given[i][0], &samples[i].points)
        partitions = given[i][1]
        samples[i].partitions = &partitions[0]
    cdef fc_cure_options options
    options.n_clusters = settings.n_clusters
    options.n_representatives = settings.n_representatives
    options.shrink = settings.shrink
    options.drop_outliers = settings.drop_outliers
    options.drop_clumps = settings.is_automatic
    options.n_partitions = settings.n_partitions
    options.table_bytes = settings.memory // count
    cdef fc_cure_result[MOST_SAMPLES] found
    cdef fc_status status
    with nogil:
        status = fc_cure(run.c, samples, count, &options, found)
    run.check(status)
    return [adopt_fit(run, &samples[i].points, &found[i]) for i in range(count)]
