import numpy as np
import pytest

from fastclust._base.blocks import as_contiguous, row_blocks, take_rows


@pytest.mark.parametrize("shape", [(0, 3), (5, 2), (400_000, 3), (3, 600_000)])
def test_work_in_blocks_is_the_work_done_whole(shape):
    matrix = np.arange(np.prod(shape), dtype=">i4").reshape(shape[::-1]).T
    assert sum(rows.stop - rows.start for rows in row_blocks(*shape)) == len(matrix)
    converted = as_contiguous(matrix, np.float64)
    assert converted.flags.c_contiguous and np.array_equal(converted, matrix)
    assert as_contiguous(converted, np.float64) is converted
    assert np.array_equal(take_rows(converted, np.arange(len(matrix))[::-1]), matrix[::-1])
