"""The Python entry point."""

import os
import warnings
from typing import Any

from bootfold.config.expansion import Study, expand, expand_file
from bootfold.config.files import find_experiment, read_experiment
from bootfold.config.overlay import Config, assigned
from bootfold.config.values import plain
from bootfold.core.errors import BootfoldError, counted
from bootfold.reporting.results import Results
from bootfold.runner import Runner


def run(experiment: str | os.PathLike[str] | None = None, **keys: Any) -> Results:
    """Run an experiment file, or the keys of one, or a file with some of its keys overridden.

    `experiment` is a path, or the name of an experiment in ./experiments or in the package. The keywords are the
    keys of an experiment file. Nothing is logged or written unless `tracking` is given. A mistake raises
    `BootfoldError`; a job of a sweep that fails later gives a warning and is listed in `failures`.
    """
    study = _study(plain(experiment), plain(keys))
    with Runner(study.options) as runner:
        runner.run(study)
    if runner.session and runner.session.failed:
        warnings.warn(runner.session.outcome, stacklevel=2)
    if runner.failures:
        label, reason = runner.failures[0]
        message = (
            f"{counted(len(runner.failures), 'job')} of {len(study.jobs):,} failed. The first is {label}: {reason}"
        )
        if not runner.records:
            raise BootfoldError(message)
        warnings.warn(message, stacklevel=2)
    return Results(runner.records, [runner.run_ids(record) for record in runner.records], runner.failures)


def _study(experiment: Any, keys: Config) -> Study:
    if experiment is not None:
        return expand_file(read_experiment(find_experiment(experiment)), {key: [value] for key, value in keys.items()})
    config: Config = {}
    for key, value in keys.items():
        config = assigned(config, key, value)
    return expand(config)
