"""One experiment in a store: writes results to it, and finds those that it already holds."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from bootfold.core.errors import BootfoldError, counted
from bootfold.core.progress import tracked
from bootfold.reporting.overview import Overview, Place
from bootfold.tracking import entities
from bootfold.tracking.address import runs_page
from bootfold.tracking.entities import FoundRun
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
        self.results: list[Result] = []  # those that are in the store
        self.failures: list[Failed] = []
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
                    self.results.append(result)
                    self._claimed_runs += len(runs)
                    return result
            for run in runs:
                self.store.abandon(run.id)
        return None

    def write(self, entries: Sequence[Result | Failed]) -> None:
        runs = [
            candidate_runs(entry, self.sweep) if isinstance(entry, Result) else [failed_run(entry, self.sweep)]
            for entry in entries
        ]
        ids = iter(self.store.add(self._experiment_id, [run for some in runs for run in some]))
        for entry, some in zip(entries, runs, strict=True):
            run_ids = tuple(next(ids) for _ in some)
            if isinstance(entry, Result):
                self.results.append(replace(entry, run_ids=run_ids))
            else:
                self.failures.append(entry)

    def summarise(self) -> None:
        """Figures and the report. The summary run comes last, so once it exists nothing is left to do."""
        results = sorted(self.results, key=lambda result: result.origin.time)
        run_ids = [run_id for result in results for run_id in result.run_ids]
        key = hashlib.sha256(" ".join([*run_ids, *(f.origin.label for f in self.failures)]).encode()).hexdigest()
        if not results or (self._claimed_runs and self._has_summary(key)):
            return
        from bootfold.reporting.figures import candidate_figures, summary_figures

        jobs = [result.record for result in results]
        drawn = self._drawn(results)
        for job, position in tracked(drawn, "figures", len(drawn)):
            figures = _pictures(candidate_figures(jobs[job].candidates[position]))
            self.store.attach(results[job].run_ids[position], figures)
        report = {REPORT: report_of(results).encode()}
        if len(run_ids) == 1 and not self.failures:
            self.store.attach(run_ids[0], report)
            return
        files = {**report, **_pictures(summary_figures(jobs))}
        now = time.time_ns() // 1_000_000
        self.store.add(self._experiment_id, [summary_run(results, self.failures, self.sweep, key, now, files)])

    def outcome(self) -> str:
        """Where the results went, and how to see them."""
        new = sum(len(result.run_ids) for result in self.results) + len(self.failures) - self._claimed_runs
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

    def _has_summary(self, key: str) -> bool:
        summaries = [run for run in self._earlier if run.tags.get(entities.KEY) == key]
        for run in summaries:
            if run.status != "FINISHED":
                self.store.abandon(run.id)
        return any(run.status == "FINISHED" for run in summaries)

    def _drawn(self, results: Sequence[Result]) -> list[Place]:
        every = [(job, position) for job, result in enumerate(results) for position in range(len(result.run_ids))]
        if self.figures == "auto" and len(every) > MOST_RUNS_ALL_DRAWN:
            return Overview([result.record for result in results]).leaders(LEADERS_DRAWN)
        return [] if self.figures == "none" else every


def _pictures(figures: Mapping[str, "Figure"]) -> dict[str, bytes]:
    from bootfold.reporting.figures import png

    return {f"{name}.png": png(figure) for name, figure in figures.items()}
