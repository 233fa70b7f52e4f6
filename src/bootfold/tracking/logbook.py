"""One experiment in a store: writes results to it, and finds those that it already holds."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from bootfold.core.errors import BootfoldError, counted
from bootfold.core.progress import tracked
from bootfold.core.records import JobRecord
from bootfold.reporting.comparable import Place
from bootfold.reporting.overview import Failure, Overview
from bootfold.tracking import entities
from bootfold.tracking.address import runs_page
from bootfold.tracking.entities import FoundRun, NewRun
from bootfold.tracking.result import Failed, Result
from bootfold.tracking.runs import candidate_runs, failed_run, summary_run
from bootfold.tracking.store import Store
from bootfold.tracking.stored import by_job, is_whole, report_of, result_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures: TypeAlias = Literal["auto", "all", "none"]

REPORT = "report.html"
MOST_RUNS_ALL_DRAWN = 20
LEADERS_DRAWN = 3


class Logbook:
    def __init__(self, store: Store, name: str, sweep: str, figures: Figures) -> None:
        self.store, self.name, self.sweep, self.figures = store, name, sweep, figures
        self.results: dict[str, Result] = {}  # those that are in the store, by their origin's id
        self._queue: list[tuple[Result | Failed, list[NewRun]]] = []
        self._failures: list[Failed] = []
        self._claimed_runs = 0

    def claim(self, key: str) -> Result | None:
        """Finished work with this key. What an interruption left half logged is marked as killed."""
        while self._held[key]:
            runs = self._held[key].pop()
            if is_whole(runs):
                try:
                    result = result_of(self.store, runs)
                except BootfoldError:  # its artifacts are gone or damaged, so it is done again
                    pass
                else:
                    self.results[result.origin.id] = result
                    self._claimed_runs += len(runs)
                    return result
            for run in runs:
                self.store.abandon(run.id)
        return None

    def add(self, entry: Result | Failed) -> None:
        """Write it now, or, while a new store is still being made, with the next batch."""
        runs = candidate_runs(entry, self.sweep) if isinstance(entry, Result) else [failed_run(entry, self.sweep)]
        self._queue.append((entry, runs))
        if self.store.is_ready():
            self.flush()

    @property
    def unwritten(self) -> list[Result | Failed]:
        return [entry for entry, _ in self._queue]

    def flush(self) -> None:
        if not self._queue:
            return
        experiment_id = self._experiment_id
        # Taken off first: after an interruption nobody knows whether they went in, and they must not go in twice.
        batch, self._queue = self._queue, []
        try:
            ids = iter(self.store.add(experiment_id, [run for _, runs in batch for run in runs]))
        except BootfoldError:
            self._queue = batch
            raise
        for entry, runs in batch:
            run_ids = tuple(next(ids) for _ in runs)
            if isinstance(entry, Result):
                self.results[entry.origin.id] = replace(entry, run_ids=run_ids)
            else:
                self._failures.append(replace(entry, run_id=run_ids[0]))

    def summarise(self) -> None:
        """Figures and the report. The summary run comes last, so once it exists nothing is left to do."""
        if self.store.is_ready():
            self.flush()
        waiting = [entry for entry in self.unwritten if isinstance(entry, Result)]
        results = sorted([*self.results.values(), *waiting], key=lambda result: result.origin.time)
        if not results or (self._claimed_runs and self._has_summary()):
            return
        from bootfold.reporting.figures import candidate_figures, summary_figures

        # Drawing comes before the last write, because it needn't wait for a new store.
        jobs = [result.record for result in results]
        places = self._drawn(jobs)
        drawn = [
            _pictures(candidate_figures(jobs[job].candidates[at]))
            for job, at in tracked(places, "figures", len(places))
        ]
        is_lone = len(self.results) + len(self._queue) + len(self._failures) == len(jobs[0].candidates) == 1
        comparisons = {} if is_lone else _pictures(summary_figures(Overview(jobs)))
        self.flush()
        results = [self.results[result.origin.id] for result in results]
        for (job, at), pictures in zip(places, drawn, strict=True):
            self.store.attach(results[job].run_ids[at], pictures)
        failures = [Failure(failed.origin.label, failed.reason) for failed in self._failures]
        report = {REPORT: report_of(results, failures).encode()}
        if is_lone:
            self.store.attach(results[0].run_ids[0], report)
        else:
            summary = summary_run(results, self._failures, self.sweep, self._summary_key(), report | comparisons)
            self.store.add(self._experiment_id, [summary])

    def outcome(self) -> str:
        """Where the results went, and how to see them."""
        new = sum(len(result.run_ids) for result in self.results.values()) + len(self._failures) - self._claimed_runs
        if not new and not self._claimed_runs:
            return ""
        address = self.store.address
        place = f"the experiment {self.name} at {address}"
        done = f"Logged {counted(new, 'run')} to {place}" if new else f"Nothing new to log to {place}"
        if self._claimed_runs:
            done += f", which already held {counted(self._claimed_runs, 'finished run')}"
        way = runs_page(str(address), self._experiment_id) if address.is_server else address.command("ui", self.name)
        return f"{done}.\nSee the runs: {way}"

    @cached_property
    def _experiment_id(self) -> str:
        return self.store.open_experiment(self.name)

    @cached_property
    def _earlier(self) -> list[FoundRun]:
        experiment_id = self.store.experiments().get(self.name)
        return [run for run in self.store.runs(experiment_id) if run.status != "KILLED"] if experiment_id else []

    @cached_property
    def _held(self) -> dict[str, list[list[FoundRun]]]:
        """By key, each logged job's runs. The half-logged come last, after the newest."""
        held = defaultdict(list)
        for runs in sorted(by_job(self._earlier), key=lambda runs: (not is_whole(runs), runs[0].time)):
            held[runs[0].tags[entities.KEY]].append(runs)
        return held

    def _summary_key(self) -> str:
        members = [*sorted(self.results), *(failed.origin.label for failed in self._failures)]
        return hashlib.sha256(json.dumps(members).encode()).hexdigest()

    def _has_summary(self) -> bool:
        key = self._summary_key()
        summaries = [run for run in self._earlier if run.tags.get(entities.KEY) == key]
        for run in summaries:
            if run.status != "FINISHED":
                self.store.abandon(run.id)
        return any(run.status == "FINISHED" for run in summaries)

    def _drawn(self, jobs: Sequence[JobRecord]) -> list[Place]:
        every = [(job, at) for job, record in enumerate(jobs) for at in range(len(record.candidates))]
        if self.figures == "auto" and len(every) > MOST_RUNS_ALL_DRAWN:
            return Overview(jobs).leaders(LEADERS_DRAWN)
        return [] if self.figures == "none" else every


def _pictures(figures: Mapping[str, "Figure"]) -> dict[str, bytes]:
    from bootfold.reporting.figures import png

    return {f"{name}.png": png(figure) for name, figure in figures.items()}
