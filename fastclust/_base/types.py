"""Type aliases that the package shares."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]  # float32 or float64, or narrower if read `packed`
Indices: TypeAlias = NDArray[np.int32]  # row numbers, item numbers and labels
Counts: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

Progress: TypeAlias = bool | Callable[[str, int, int], object]  # called with (stage, done, total)
SampleSize: TypeAlias = int | Literal["auto"] | None  # None is every row
Memory: TypeAlias = int | float | str | None
RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
