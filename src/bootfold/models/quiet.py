"""Keeps libraries' warnings off the screen while models are fitted, and counts those about convergence."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_this_thread = threading.local()
_lock = threading.Lock()
_filters = ExitStack()
_fitting = 0


def _noted(message: Warning | str, category: type[Warning], *_: object) -> None:
    if category.__name__ == "ConvergenceWarning" and hasattr(_this_thread, "failures"):
        _this_thread.failures.append(message)


@contextmanager
def convergence_failures() -> Iterator[list[Warning | str]]:
    """Warning filters are shared by all threads, so the first fit to start sets them and the last resets them."""
    global _fitting
    _this_thread.failures = []
    with _lock:
        if not _fitting:
            _filters.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = _noted  # type: ignore[assignment]
        _fitting += 1
    try:
        yield _this_thread.failures
    finally:
        with _lock:
            _fitting -= 1
            if not _fitting:
                _filters.close()
