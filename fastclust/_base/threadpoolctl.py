"""Lets `threadpoolctl.threadpool_limits` cap the default thread count.

threadpoolctl reaches only what is loaded and registered when a limit is set, so this can't wait
for the first call.
"""

import os

from fastclust._base import VERSION
from fastclust._base.machine import default_threads, usable_processors
from fastclust._native import fastclust_threads

# Importing threadpoolctl sets this, which would silence OpenMP's check in all child processes too.
_OPENMP_SWITCH = "KMP_DUPLICATE_LIB_OK"


def accept_limits() -> None:
    was_set = _OPENMP_SWITCH in os.environ
    try:
        from threadpoolctl import LibController, register
    except ImportError:
        return
    finally:
        if not was_set:
            os.environ.pop(_OPENMP_SWITCH, None)

    class Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "fastclust"
        filename_prefixes = ("fastclust_threads",)

        def get_num_threads(self) -> int:
            return default_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # Leaving a `with` block sets the old count again, which must not stay on as a limit.
            fastclust_threads.set_limit(num_threads if 0 < num_threads < usable_processors() else 0)

        def get_version(self) -> str:
            return VERSION

    register(Controller)
