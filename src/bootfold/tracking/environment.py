"""Calling MLflow so that it keeps quiet, sends nothing elsewhere and gives up soon on a server that is down."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

# The user's own settings win over all of these.
NO_OUTSIDE_CALLS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
# MLflow's defaults, seven retries with growing pauses and two minutes for each, hide an outage for minutes.
_WHILE_CALLING = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def calling_mlflow() -> Iterator[None]:
    """Import and call MLflow inside this."""
    for name, value in NO_OUTSIDE_CALLS.items():
        os.environ.setdefault(name, value)
    import mlflow

    logger = logging.getLogger(mlflow.__name__)
    level = logger.level
    added = {name: value for name, value in _WHILE_CALLING.items() if name not in os.environ}
    logger.setLevel(logging.CRITICAL)  # it logs a traceback for each error that it then raises
    os.environ.update(added)
    try:
        yield
    finally:
        logger.setLevel(level)
        for name in added:
            os.environ.pop(name, None)
