"""Lets a Hydra sweeper such as Optuna choose the jobs, looking for the best value of the first cost."""

import copy
import logging
import math
from collections.abc import Sequence
from functools import partial

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf

from bootfold.cli.overrides import Overrides
from bootfold.cli.request import Request
from bootfold.config.expansion import Study, expand_file, options_of
from bootfold.core.errors import BootfoldError, shortened
from bootfold.core.records import JobRecord
from bootfold.runner import Launch, Outcome, Runner, attempt, refusal_of


class Search:
    def __init__(self, request: Request, launch: Launch | None) -> None:
        self.request, self.launch = request, launch
        self.fixed = {key: values for key, values in request.overrides.values.items() if len(values) == 1}
        self.space = _search_space(request.overrides)
        self.options = options_of(request.file.config, self.fixed)
        self.tried: dict[str, Outcome] = {}

    def run(self, runner: Runner) -> None:
        config = _relayed(self.request.composed.config)
        sign = -1 if "maximize" in str(OmegaConf.select(config, "hydra.sweeper.direction")) else 1

        def run_batch(proposals: Sequence[Sequence[str]]) -> list[JobReturn]:
            trials = [self._study(proposal) for proposal in proposals]
            self._run_new(trials, runner)
            return [_returned(self.tried[trial.labels[0]], sign) for trial in trials]

        try:
            sweeper = Plugins.instance().instantiate_sweeper(
                hydra_context=self.request.composed.context, task_function=run_batch, config=config
            )
            # Optuna's own messages would go by positions and signs that the user never gave.
            logging.disable(logging.WARNING)
            sweeper.sweep([f"{key}={values}" for key, values in self.space.items()])
        except (BootfoldError, BrokenPipeError):
            raise
        except Exception as error:
            if runner.failures and not runner.records:
                return  # it found no best trial, and the failures say why
            raise BootfoldError(f"The sweeper stopped: {shortened(' '.join(str(error).split()), 400)}") from None
        finally:
            logging.disable(logging.NOTSET)

    def _study(self, proposal: Sequence[str]) -> Study:
        overrides = self.request.overrides
        texts = dict(word.split("=", 1) for word in proposal)
        trial = {
            key: [_rounded(text) if key in overrides.intervals else overrides.values[key][int(text)]]
            for key, text in texts.items()
        }
        study = expand_file(self.request.file, self.fixed | trial, labelled=trial)
        if len(study.jobs) > 1:
            raise BootfoldError("sweep can't be used with a sweeper. Give its values on the command line, under -m.")
        return study

    def _run_new(self, trials: list[Study], runner: Runner) -> None:
        """A proposal that comes again is not run again, and one that the data rules out fails alone."""
        jobs = {trial.labels[0]: trial.jobs[0] for trial in trials if trial.labels[0] not in self.tried}
        refused = {label: reason for label, job in jobs.items() if (reason := refusal_of(job))}
        if not self.tried and len(refused) == len(jobs):
            label, reason = next(iter(refused.items()))
            raise BootfoldError(f"In the job {label}: {reason}")
        for label, reason in refused.items():
            runner.fail(jobs.pop(label), label, reason)
        outcomes = runner.run(
            Study(self.options, tuple(jobs.values()), tuple(jobs)), self.launch or partial(map, attempt)
        )
        self.tried |= refused | dict(zip(jobs, outcomes, strict=True))


def _search_space(overrides: Overrides) -> dict[str, str]:
    """What varies, in Hydra's grammar. Listed values go by position, since that grammar can't hold a formula."""
    space = dict(overrides.intervals)
    for key, values in overrides.values.items():
        if len(values) > 1:
            positions = range(len(values))
            is_ordered = all(type(value) in (int, float) for value in values)
            space[key] = f"int(interval(0,{positions[-1]}))" if is_ordered else ",".join(map(str, positions))
    if not space:
        raise BootfoldError(
            "The sweeper has nothing to search. Add -m and a key such as 'model.alpha=interval(0.1, 10)'."
        )
    return space


def _relayed(config: DictConfig) -> DictConfig:
    """The sweeper's proposals come back here. A search is repeatable, and outlives trials that fail."""
    config = copy.deepcopy(config)
    OmegaConf.set_readonly(config.hydra, False)
    config.hydra.launcher = {"_target_": "hydra_plugins.bootfold_relay.Relay"}
    sweeper = config.hydra.sweeper
    if OmegaConf.select(sweeper, "sampler.seed", default=0) is None:
        sweeper.sampler.seed = 0
    if sweeper.get("max_failure_rate") == 0:
        sweeper.max_failure_rate = 1.0
    return config


def _rounded(proposed: str) -> float:
    """Six digits are enough for a search, and keep the labels short."""
    return int(proposed) if proposed.lstrip("-").isdecimal() else float(f"{float(proposed):.6g}")


def _returned(outcome: Outcome, sign: int) -> JobReturn:
    """The best candidate's first cost, signed so that the sweeper's direction leads to the best, also for AUC."""
    returned = JobReturn(status=JobStatus.COMPLETED)
    returned.return_value = None  # which the sweeper takes for a failed trial
    if isinstance(outcome, JobRecord):
        quantity = outcome.candidates[0].quantities[0]
        to_loss = -1 if quantity.larger_is_better else 1
        losses = [to_loss * candidate.metrics[quantity.name] for candidate in outcome.candidates]
        if losses := [loss for loss in losses if math.isfinite(loss)]:
            returned.return_value = sign * min(losses)
    return returned
