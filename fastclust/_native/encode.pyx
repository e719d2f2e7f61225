"""Turns columns and baskets into rows of numbered items, and describes clusters of them."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AsDouble
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from fastclust._native.run cimport (
    Run,
    fc_graph,
    fc_points,
    fc_run,
    fc_sets,
    fc_status,
    view_points,
    view_sets,
)

import numpy as np


cdef extern from "encode/factorize.h" nogil:
    enum: FC_FEW_VALUES
    ctypedef struct fc_column:
        const char *cells
        int64_t stride
        int64_t width
    fc_status fc_factorize_few(fc_run *run, const fc_column *columns, int64_t n_columns,
                               int64_t n_rows, uint8_t *codes, int32_t *first_rows,
                               int32_t *n_values)
    fc_status fc_factorize(fc_run *run, const fc_column *column, int64_t n_rows, int32_t *codes,
                           int32_t **first_rows, int64_t *n_values)

cdef extern from "encode/texts.h" nogil:
    ctypedef struct fc_arrow_schema:
        const char *format
        void (*release)(fc_arrow_schema *) noexcept
    ctypedef struct fc_arrow_array:
        int64_t length
        void (*release)(fc_arrow_array *) noexcept
    ctypedef struct fc_arrow_stream:
        int (*get_schema)(fc_arrow_stream *, fc_arrow_schema *) noexcept
        int (*get_next)(fc_arrow_stream *, fc_arrow_array *) noexcept
    ctypedef struct fc_text:
        const char *bytes
        int64_t length
    fc_status fc_factorize_texts(fc_run *run, const fc_arrow_array *array, int32_t *codes,
                                 fc_text **texts, int64_t *n_texts)

cdef extern from "encode/text_order.h" nogil:
    fc_status fc_order_texts(fc_run *run, const fc_text *texts, int64_t count, int32_t *places,
                             int32_t *firsts, int64_t *n_distinct)

cdef extern from "encode/matrix.h" nogil:
    ctypedef struct fc_survey:
        double low
        double high
        double gap
        bint has_nan
    fc_status fc_survey_matrix(fc_run *run, const fc_points *matrix, bint mirrored,
                               fc_survey *found)

cdef extern from "encode/both_ways.h" nogil:
    fc_status fc_both_ways(fc_run *run, const fc_graph *given, fc_graph *whole, double *gap)

cdef extern from "encode/sparse_order.h" nogil:
    fc_status fc_order_columns(fc_run *run, int64_t n_rows, int64_t n_columns,
                               const int64_t *indptr, int32_t *indices, const char *values,
                               int64_t size, char *ordered, uint8_t *are_distinct)

cdef extern from "encode/rows.h" nogil:
    ctypedef struct fc_coded_column:
        const char *codes
        int64_t stride
        const int32_t *items
        bint is_wide
        bint has_gaps
    ctypedef struct fc_item_map:
        const int64_t *starts
        const int32_t *items
    fc_status fc_rows_of_columns(fc_run *run, const fc_coded_column *columns, int64_t n_columns,
                                 int64_t n_rows, int64_t *indptr, int32_t **indices)
    fc_status fc_rows_of_baskets(fc_run *run, const int64_t *offsets, const int32_t *codes,
                                 int64_t n_rows, fc_item_map map, int64_t *indptr,
                                 int32_t **indices)

cdef extern from "base/grouping.h" nogil:
    fc_status fc_group_by_row(fc_run *run, const int32_t *rows, const int32_t *codes,
                              int64_t n_pairs, int64_t n_rows, int64_t *indptr, int32_t **indices)

cdef extern from "items/ranking.h" nogil:
    ctypedef struct fc_item_cells:
        int64_t count
        const int64_t *clusters
        const double *inside
        const double *overall
    fc_status fc_rank_cells(fc_run *run, const fc_item_cells *cells, const int64_t *sizes,
                            int64_t k, int64_t n_top, int64_t *top)

cdef extern from "items/profile.h" nogil:
    ctypedef struct fc_profile:
        int64_t n_clusters
        int64_t n_top
        int64_t *sizes
        int32_t *typical_rows
        int32_t *items
        int32_t *inside
        int32_t *overall
    fc_status fc_profile_clusters(fc_run *run, const fc_sets *sets, const int32_t *labels,
                                  const fc_profile *profile)


cdef int view_column(object array, fc_column *column) except -1:
    """A borrowed view of a 1-D array of any type."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    column[0] = fc_column(<const char *>view.buf, view.strides[0], view.itemsize)
    PyBuffer_Release(&view)
    return 0


def factorize_few(Run run, list arrays, int64_t n_rows):
    """(uint8 codes, the first row of each code) for each array, or None if it has many values."""
    cdef int64_t c, n_columns = len(arrays)
    cdef uint8_t[::1] room = np.empty(n_columns * sizeof(fc_column), np.uint8)
    cdef fc_column *columns = <fc_column *>&room[0]
    for c in range(n_columns):
        view_column(arrays[c], &columns[c])
    codes = np.empty((n_columns, n_rows), np.uint8)
    first_rows = np.empty((n_columns, FC_FEW_VALUES), np.int32)
    cdef uint8_t[:, ::1] codes_out = codes
    cdef int32_t[:, ::1] first_out = first_rows
    cdef int32_t[::1] n_values = np.empty(n_columns, np.int32)
    cdef fc_status status
    with nogil:
        status = fc_factorize_few(
            run.c, columns, n_columns, n_rows, &codes_out[0, 0], &first_out[0, 0], &n_values[0]
        )
    run.check(status)
    return [
        (codes[c], first_rows[c, :n_values[c]]) if n_values[c] >= 0 else None
        for c in range(n_columns)
    ]


def factorize(Run run, array):
    """(int32 codes, the first row of each code)."""
    cdef fc_column column
    view_column(array, &column)
    cdef int64_t n_rows = len(array), n_values = 0
    codes = np.empty(n_rows, np.int32)
    cdef int32_t[::1] codes_out = codes
    cdef int32_t *first_rows = NULL
    cdef fc_status status
    with nogil:
        status = fc_factorize(run.c, &column, n_rows, &codes_out[0], &first_rows, &n_values)
    run.check(status)
    return codes, run.adopt(first_rows, n_values, np.int32)


def factorize_texts(Run run, series):
    """(int32 codes with -1 for a null, the distinct texts) of a polars series in one chunk."""
    capsule = series.__arrow_c_stream__()
    cdef fc_arrow_stream *stream = <fc_arrow_stream *>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef fc_arrow_schema schema
    cdef fc_arrow_array array
    cdef fc_text *texts = NULL
    cdef int64_t code, n_texts = 0
    cdef fc_status status
    codes = np.empty(len(series), np.int32)
    cdef int32_t[::1] out = codes
    if not out.shape[0]:
        return codes, np.empty(0, object)
    if stream.get_schema(stream, &schema):
        raise ValueError("polars could not hand over a column of text")
    cdef bint are_views = <bytes>schema.format == b"vu"
    schema.release(&schema)
    if not are_views or stream.get_next(stream, &array) or array.release == NULL:
        raise ValueError("polars could not hand over a column of text as string views")
    try:
        if array.length != out.shape[0]:
            raise ValueError("the column of text must be in one chunk")
        with nogil:
            status = fc_factorize_texts(run.c, &array, &out[0], &texts, &n_texts)
        run.check(status)
        distinct = np.empty(n_texts, object)
        for code in range(n_texts):
            distinct[code] = texts[code].bytes[:texts[code].length].decode("utf-8")
            if code % 65536 == 0:
                PyErr_CheckSignals()
        return codes, distinct
    finally:
        array.release(&array)


def order_texts(Run run, list cells):
    """(where each distinct text first is, by rising text; each cell's place among those).

    None unless every cell is a `str` that UTF-8 can hold.
    """
    cdef int64_t at, n_distinct = 0, count = len(cells)
    cdef uint8_t[::1] room = np.empty(count * sizeof(fc_text), np.uint8)
    cdef fc_text *texts = <fc_text *>&room[0]
    cdef Py_ssize_t length = 0
    cdef fc_status status
    try:
        for at in range(count):
            if type(cells[at]) is not str:
                return None
            texts[at].bytes = PyUnicode_AsUTF8AndSize(cells[at], &length)
            texts[at].length = length
            if at % 65536 == 0:
                PyErr_CheckSignals()
    except UnicodeEncodeError:
        return None
    firsts, places = np.empty(count, np.int32), np.empty(count, np.int32)
    cdef int32_t[::1] first_of = firsts, place_of = places
    with nogil:
        status = fc_order_texts(run.c, texts, count, &place_of[0], &first_of[0], &n_distinct)
    run.check(status)
    return firsts[:n_distinct], places


def survey_matrix(Run run, values, bint mirrored):
    """The least and greatest of 0 and the cells, and their greatest gap to their mirrors.

    A NaN becomes the greatest.
    """
    cdef fc_points matrix
    view_points(values, &matrix)
    cdef fc_survey found
    cdef fc_status status
    with nogil:
        status = fc_survey_matrix(run.c, &matrix, mirrored, &found)
    run.check(status)
    return found.low, np.nan if found.has_nan else found.high, found.gap


def mirror_pairs(Run run, const int64_t[::1] indptr, const int32_t[::1] indices,
                 const double[::1] data):
    """(indptr, indices, data) with each pair both ways, and the most that its values differed."""
    cdef int64_t n_rows = indptr.shape[0] - 1
    starts = np.empty(n_rows + 1, np.int64)
    cdef int64_t[::1] out = starts
    cdef fc_graph given = fc_graph(
        n_rows, <int64_t *>&indptr[0], <int32_t *>&indices[0], <double *>&data[0]
    )
    cdef fc_graph whole = fc_graph(n_rows, &out[0], NULL, NULL)
    cdef double gap = 0
    cdef fc_status status
    with nogil:
        status = fc_both_ways(run.c, &given, &whole, &gap)
    run.check(status)
    columns = run.adopt(whole.indices, out[n_rows], np.int32)
    return starts, columns, run.adopt(whole.data, out[n_rows], np.float64), gap


def flatten_integers(list groups, int64_t total):
    """The `total` members of all groups as int64, or None unless each is an int that fits."""
    values = np.empty(total, np.int64)
    cdef int64_t[::1] out = values
    cdef int64_t at = 0
    cdef int overflow = 0
    for group in groups:
        for value in group:
            if type(value) is not int or at == total:
                return None
            out[at] = PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow:
                return None
            at += 1
            if at % 65536 == 0:
                PyErr_CheckSignals()
    return values if at == total else None


def floats_of_objects(cells, convert):
    """A matrix of objects in float64. `convert(cell, row, column)` takes all but the floats,
    the booleans and the integers that are surely exact.
    """
    floats = np.empty(cells.shape)
    cdef double[:, ::1] out = floats
    cdef int64_t row, column, whole
    cdef int overflow = 0
    cdef object wide = np.float64, narrow = np.float32, flat = cells.flat
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            cell = next(flat)
            kind = type(cell)
            if kind is float or kind is bool or kind is wide or kind is narrow:
                out[row, column] = PyFloat_AsDouble(cell)
                continue
            if kind is int:
                whole = PyLong_AsLongLongAndOverflow(cell, &overflow)
                if not overflow and -(1LL << 53) <= whole <= 1LL << 53:
                    out[row, column] = whole
                    continue
            out[row, column] = convert(cell, row, column)
        PyErr_CheckSignals()
    return floats


def factorize_objects(list groups, int64_t total):
    """(int32 codes of the `total` members of all groups, the distinct members)."""
    codes = np.empty(total, np.int32)
    cdef int32_t[::1] out = codes
    cdef int64_t at = 0
    cdef dict known = {}
    cdef PyObject *code
    for group in groups:
        for value in group:
            if at == total:
                raise ValueError("a row has more items than its len() says")
            code = PyDict_GetItemWithError(known, value)
            if code:
                out[at] = <object>code
            else:
                out[at] = len(known)
                known[value] = out[at]
            at += 1
            if at % 65536 == 0:
                PyErr_CheckSignals()
    if at < total:
        raise ValueError("a row has fewer items than its len() says")
    return codes, np.fromiter(known, object, len(known))


def rows_of_columns(Run run, list codes, list items, int64_t n_rows):
    """(indptr, indices) from each column's uint8 or int32 codes and the int32 item of each code.

    The last entry of a column's items is for code -1, and is -1.
    """
    cdef int64_t c, i, n_columns = len(codes)
    cdef uint8_t[::1] room = np.empty(n_columns * sizeof(fc_coded_column), np.uint8)
    cdef fc_coded_column *columns = <fc_coded_column *>&room[0]
    cdef fc_column cells
    cdef const int32_t[::1] lookup
    cdef bint has_gaps
    for c in range(n_columns):
        view_column(codes[c], &cells)
        lookup = items[c]
        has_gaps = cells.width > 1 and codes[c].min(initial=0) < 0
        for i in range(lookup.shape[0] - 1):
            has_gaps |= lookup[i] < 0
        columns[c] = fc_coded_column(
            cells.cells, cells.stride, &lookup[0], cells.width > 1, has_gaps
        )
    indptr = np.empty(n_rows + 1, np.int64)
    cdef int64_t[::1] starts = indptr
    cdef int32_t *indices = NULL
    cdef fc_status status
    with nogil:
        status = fc_rows_of_columns(run.c, columns, n_columns, n_rows, &starts[0], &indices)
    run.check(status)
    return indptr, run.adopt(indices, starts[n_rows], np.int32)


def rows_of_baskets(Run run, const int64_t[::1] offsets, const int32_t[::1] codes,
                    const int32_t[::1] items=None, const int64_t[::1] item_starts=None):
    """(indptr, indices) with each basket's codes turned into items, sorted and without repeats."""
    cdef int64_t n_rows = offsets.shape[0] - 1
    cdef fc_item_map map = fc_item_map(NULL, NULL)
    if items is not None:
        map.items = &items[0]
    if item_starts is not None:
        map.starts = &item_starts[0]
    indptr = np.empty(n_rows + 1, np.int64)
    cdef int64_t[::1] starts = indptr
    cdef int32_t *indices = NULL
    cdef fc_status status
    with nogil:
        status = fc_rows_of_baskets(
            run.c, &offsets[0], &codes[0], n_rows, map, &starts[0], &indices
        )
    run.check(status)
    return indptr, run.adopt(indices, starts[n_rows], np.int32)


def group_by_row(Run run, const int32_t[::1] rows, const int32_t[::1] codes, int64_t n_rows):
    """(offsets, codes) with the codes of each row together."""
    offsets = np.empty(n_rows + 1, np.int64)
    cdef int64_t[::1] starts = offsets
    cdef int32_t *grouped = NULL
    cdef fc_status status
    with nogil:
        status = fc_group_by_row(
            run.c, &rows[0], &codes[0], rows.shape[0], n_rows, &starts[0], &grouped
        )
    run.check(status)
    return offsets, run.adopt(grouped, starts[n_rows], np.int32)


def gather_rows(const int32_t[::1] indices, const int64_t[::1] starts, const int64_t[::1] indptr):
    """The indices of new rows, which `indptr` lays out and which begin at `starts` in the old."""
    gathered = np.empty(indptr[starts.shape[0]], np.int32)
    cdef int32_t[::1] out = gathered
    cdef int64_t row
    with nogil:
        for row in range(starts.shape[0]):
            memcpy(&out[indptr[row]], &indices[starts[row]],
                   (indptr[row + 1] - indptr[row]) * sizeof(int32_t))
    return gathered


def order_columns(Run run, points):
    """New (indices, data) in which columns rise, or None if a row stores one twice."""
    indices, data = points.indices.copy(), np.empty_like(points.data)
    cdef const int64_t[::1] indptr = points.indptr
    cdef int32_t[::1] columns = indices
    cdef const uint8_t[::1] values = points.data.view(np.uint8)
    cdef uint8_t[::1] ordered = data.view(np.uint8)
    cdef int64_t n_columns = points.n_columns, size = data.itemsize
    cdef uint8_t are_distinct = 0
    cdef fc_status status
    with nogil:
        status = fc_order_columns(run.c, indptr.shape[0] - 1, n_columns, &indptr[0], &columns[0],
                                  <const char *>&values[0], size, <char *>&ordered[0],
                                  &are_distinct)
    run.check(status)
    return (indices, data) if are_distinct else None


def profile(Run run, rows, const int32_t[::1] labels, int64_t n_clusters, int64_t n_top):
    """(sizes, typical rows, items, their counts inside, their counts overall): see fc_profile."""
    cdef fc_sets sets
    view_sets(rows, &sets)
    sizes, typical_rows = np.empty(n_clusters, np.int64), np.empty(n_clusters, np.int32)
    tables = np.empty((3, n_clusters, n_top), np.int32)
    cdef int64_t[::1] sizes_out = sizes
    cdef int32_t[::1] typical_out = typical_rows
    cdef int32_t[:, :, ::1] top = tables
    cdef fc_profile out = fc_profile(
        n_clusters, n_top, &sizes_out[0], &typical_out[0],
        &top[0, 0, 0], &top[1, 0, 0], &top[2, 0, 0],
    )
    cdef fc_status status
    with nogil:
        status = fc_profile_clusters(run.c, &sets, &labels[0], &out)
    run.check(status)
    return (sizes, typical_rows, *tables)


def rank_cells(Run run, const int64_t[::1] clusters, const double[::1] inside,
               const double[::1] overall, const int64_t[::1] sizes, int64_t n_top):
    """For each cluster, the cells of its most distinctive items and then -1: see fc_rank_cells."""
    cdef fc_item_cells cells = fc_item_cells(
        clusters.shape[0], &clusters[0], &inside[0], &overall[0]
    )
    top = np.empty((sizes.shape[0], n_top), np.int64)
    cdef int64_t[:, ::1] out = top
    cdef fc_status status
    with nogil:
        status = fc_rank_cells(run.c, &cells, &sizes[0], sizes.shape[0], n_top, &out[0, 0])
    run.check(status)
    return top
