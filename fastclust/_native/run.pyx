"""The run context as a Python object, and the views that all bindings share."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBuffer_FillInfo,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, isnan

import numpy as np


cdef extern from "base/run.h" nogil:
    ctypedef enum fc_isa:
        FC_ISA_COUNT
    ctypedef int (*fc_poll)(void *, const char *, int64_t, int64_t) noexcept nogil
    bint fc_isa_supported(fc_isa isa)
    const char *fc_isa_name(fc_isa isa)
    fc_isa fc_bits_isa(fc_isa isa)
    fc_run *fc_run_open(int n_threads, fc_isa isa, int64_t budget, fc_poll poll, void *owner,
                        fc_audit *audit)
    void fc_run_close(fc_run *run)
    void fc_run_forgive_budget(fc_run *run)
    void fc_pool_detach(fc_pool *pool, void *data)
    void fc_detached_free(void *data, fc_audit *audit)

cdef extern from "base/handover.h" nogil:
    void fc_hand_over(fc_run *run, fc_pool *heir)
    void fc_pool_clear(fc_pool *pool)

cdef extern from "base/bounds.h" nogil:
    fc_status fc_points_bounds(fc_run *run, const fc_points *points, double *low, double *high)

cdef extern from "base/labels.h" nogil:
    fc_status fc_number_by_size(fc_run *run, int32_t *labels, int64_t n, int32_t k,
                                int32_t *order, int64_t *sizes)


cdef fc_audit audit


def fail_allocation(int64_t nth):
    """For tests: make the nth allocation from now fail (0: none). Returns the count left over."""
    left = audit.until_failure
    audit.until_failure = nth
    return left


def live_blocks():
    return audit.live_blocks


def simd_levels():
    """The levels that this processor runs, slowest first, with their numbers."""
    return {
        fc_isa_name(<fc_isa>isa).decode(): isa
        for isa in range(<int>FC_ISA_COUNT) if fc_isa_supported(<fc_isa>isa)
    }


def popcount_level(int isa):
    return fc_isa_name(fc_bits_isa(<fc_isa>isa)).decode()


def format_bytes(double count):
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} PB"


cdef class Block:
    """Memory from the C core that an array has taken over."""

    cdef void *data
    cdef Py_ssize_t size

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, 0, flags)

    def __dealloc__(self):
        if self.data:
            fc_detached_free(self.data, &audit)


cdef int poll(void *owner, const char *stage, int64_t done, int64_t total) noexcept with gil:
    cdef Run run = <Run>owner
    try:
        PyErr_CheckSignals()
        if stage:
            run.progress(stage.decode(), done, total)
    except BaseException as error:
        run.error = error
        return 1
    return 0


cdef class Run:
    """Threads, memory, progress and Ctrl-C for one call. Use it from the thread that made it."""

    def __cinit__(self, int n_threads, int isa, int64_t budget, report):
        self.n_threads = n_threads
        self.budget = budget
        self.report = report
        self.advice = "Raise `memory`."
        self.c = fc_run_open(n_threads, <fc_isa>isa, budget, poll, <void *>self, &audit)
        if not self.c:
            raise MemoryError("the system has no memory left")

    def __dealloc__(self):
        if self.c:
            fc_run_close(self.c)

    def close(self):
        cdef fc_run *closing = self.c
        self.c = NULL
        if closing:
            with nogil:
                fc_run_close(closing)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        try:
            if kind is None:
                self.finish_stage()
        finally:
            self.close()

    @property
    def isa(self):
        return self.c.isa

    @property
    def peak_bytes(self):
        return self.c.pool.peak

    def progress(self, stage, done, total):
        """Report progress. A stage is reported as complete when the next one starts."""
        if self.report is None:
            return
        if self.last_stage is not None and self.last_stage[0] != stage:
            self.finish_stage()
        self.last_stage = (stage, total)
        self.report(stage, done, total)

    def finish_stage(self):
        if self.last_stage is not None:
            (stage, total), self.last_stage = self.last_stage, None
            self.report(stage, total, total)

    def require(self, needed):
        """Refuse work that needs more bytes than the budget."""
        if needed > self.budget:
            self.was_refused = True
            raise MemoryError(
                f"this needs at least {format_bytes(needed)}, and the memory budget is "
                f"{format_bytes(self.budget)}. {self.advice}"
            )

    def forgive_budget(self):
        """After a MemoryError: True, and the run can go on, if only the budget was at fault."""
        fc_run_forgive_budget(self.c)
        refused, self.was_refused = self.was_refused, False
        return refused

    cdef int check(self, fc_status status) except -1:
        if status == FC_OK:
            return 0
        if status == FC_CANCELLED:
            error, self.error = self.error, None
            raise error
        if status == FC_OVER_BUDGET:
            self.require(self.c.bytes_needed)
        raise MemoryError("the system refused to allocate more memory")

    cdef object adopt(self, void *data, int64_t count, object dtype):
        cdef Block block = Block()
        block.size = count * np.dtype(dtype).itemsize
        fc_pool_detach(&self.c.pool, data)
        block.data = data
        return np.frombuffer(block, dtype)


cdef class Kept:
    """The base of what one run builds for later ones, which only read it."""

    def __dealloc__(self):
        fc_pool_clear(&self.pool)

    cdef int take(self, Run run, fc_status status, object source) except -1:
        run.check(status)
        fc_hand_over(run.c, &self.pool)
        self.source = source
        return 0


cdef dict STORAGE = {
    "float64": FC_FLOAT64,
    "float32": FC_FLOAT32,
    "float16": FC_FLOAT16,
    "bfloat16": FC_BFLOAT16,
    "int8": FC_INT8,
    "uint8": FC_UINT8,
}


cdef int view_points(object values, fc_points *points) except -1:
    cdef Py_buffer view
    points.n_rows, points.n_columns = values.shape
    points.storage = <fc_storage><int>STORAGE[values.dtype.type.__name__]
    PyObject_GetBuffer(values, &view, PyBUF_C_CONTIGUOUS)
    points.values = view.buf
    PyBuffer_Release(&view)
    return 0


cdef int view_sets(object rows, fc_sets *sets) except -1:
    cdef const int64_t[::1] indptr = rows.indptr
    cdef const int32_t[::1] indices = rows.indices
    cdef const double[::1] weights = rows.weights
    sets.n_rows = indptr.shape[0] - 1
    sets.n_items = rows.n_items
    sets.indptr = &indptr[0]
    sets.indices = &indices[0]
    sets.weights = NULL
    if weights is not None:
        sets.weights = &weights[0]
    sets.items_per_step = rows.items_per_step
    return 0


def number_by_size(Run run, int32_t[::1] labels, int32_t k):
    """Renumber labels in [-1, k) in place by falling size. Returns (old numbers, sizes).

    Equal sizes keep their order. Clusters without rows are left out of both.
    """
    order, sizes = np.empty(k, np.int32), np.empty(k, np.int64)
    cdef int32_t[::1] order_out = order
    cdef int64_t[::1] sizes_out = sizes
    cdef fc_status status
    with nogil:
        status = fc_number_by_size(
            run.c, &labels[0], labels.shape[0], k, &order_out[0], &sizes_out[0]
        )
    run.check(status)
    return order[sizes > 0], sizes[sizes > 0]


def column_bounds(Run run, values):
    """The least and the greatest of each column, and the greatest size of a cell.

    A NaN becomes the greatest.
    """
    cdef fc_points points, out
    view_points(values, &points)
    bounds = np.empty((2, points.n_columns))
    view_points(bounds, &out)
    cdef double *low = <double *>out.values
    cdef double *high = low + points.n_columns
    cdef double size = 0
    cdef int64_t c
    cdef fc_status status
    with nogil:
        status = fc_points_bounds(run.c, &points, low, high)
    run.check(status)
    for c in range(points.n_columns):
        size = NAN if isnan(size) or isnan(high[c]) else max(size, -low[c], high[c])
    return bounds[0], bounds[1], size
