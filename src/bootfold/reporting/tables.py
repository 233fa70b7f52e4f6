"""Which numbers each kind of result shows, and under what headings."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bootfold.core.errors import counted
from bootfold.core.records import CandidateRecord, Quantity
from bootfold.reporting.grid import Grid
from bootfold.reporting.numbers import count, difference, interval, interval_heading, number, p_value
from bootfold.reporting.overview import Group, Overview, rank_of
from bootfold.reporting.seeds import SeedStudy
from bootfold.reporting.text import capitalised

# Metrics named `Q` plus a suffix, and metrics with a name of their own.
_OTHER_ESTIMATES = {"_adjusted": "bias-adjusted", "_oob": "out-of-bag", "_632": ".632", "_632plus": ".632+"}
_AFTER_SELECTION = {"_test": "On the test rows", "_nested": "The whole selection (nested)"}
_FEW_ROWS = 12  # a sweep over seeds with more than this lists only its winners
_MARKS = {"*": "Within one standard error of the best.", "†": "The simplest of those."}
ERROR_PARTS = {"bias2": "Squared bias", "variance": "Variance", "irreducible": "Irreducible"}


class Row(NamedTuple):
    group: str
    candidate: CandidateRecord
    quantity: Quantity

    def metric(self, suffix: str = "") -> float | None:
        return self.candidate.metrics.get(self.quantity.name + suffix)

    def estimate(self, digits: int, suffix: str = "") -> str:
        return number(self.metric(suffix), digits, self.metric("_se"))

    def interval(self, suffix: str = "") -> str:
        return interval(self.metric(f"{suffix}_ci_low"), self.metric(f"{suffix}_ci_high"))

    def difference(self) -> str:
        """From the best. Empty for the best itself, and where there is none."""
        value, low, high = (self.metric(f"_diff{end}") for end in ("", "_ci_low", "_ci_high"))
        if value is None or low is None or high is None or rank_of(self.candidate) == 1:
            return ""
        return difference(value, low, high)


def result_grids(overview: Overview, digits: int, most: int) -> list[Grid]:
    """A job's tables, or the one table of a sweep. Each shows at most `most` candidates."""
    groups = overview.groups
    if len(groups) == 1 and len(groups[0].candidates) == 1:
        return candidate_grids(groups[0].best, digits, most)
    grids = [_over_seeds(study, most) for study in overview.studies]
    if costs := [group for group in groups if group.best.task != "statistic"]:
        grids += _cost_grids(costs, digits, most, over_seeds=bool(overview.studies))
    if statistics := [group for group in groups if group.best.task == "statistic"]:
        rows = [Row(g.label, one, q) for g in statistics for one in g.candidates for q in one.quantities]
        grids.append(_statistics(rows, digits, most))
    return [grid for grid in grids if grid.figures]


def candidate_grids(candidate: CandidateRecord, digits: int, most: int) -> list[Grid]:
    rows = [Row("", candidate, quantity) for quantity in candidate.quantities]
    if candidate.task == "statistic":
        return [_statistics(rows, digits, most)]
    grids = [_costs_alone(rows, digits), _after_selection(rows, digits), _error_parts(rows[:1])]
    return [grid for grid in grids if grid.figures]


def coefficient_grid(candidate: CandidateRecord, most: int) -> Grid:
    table = candidate.tables["coefficients"]
    shown, whose = table.head(most), f": {candidate.label}" * bool(candidate.varied)
    grid = Grid(f"Coefficients of the fit to all rows{whose}", footnote=_left_out(len(table) - most, "term"))
    grid.add("Term", shown["term"], "label")
    for heading, name in {"Estimate": "estimate", "Std. error": "std_error", "Statistic": "statistic"}.items():
        grid.add(heading, map(number, shown.get(name, ())))
    grid.add("p", map(p_value, shown.get("p_value", ())))
    return grid


def _cost_grids(groups: Sequence[Group], digits: int, most: int, over_seeds: bool) -> list[Grid]:
    total = sum(len(group.candidates) for group in groups)
    each = 1 if over_seeds and total > _FEW_ROWS else total if total <= most else max(most // len(groups), 1)
    rows = [
        Row(group.label, group.candidates[at], group.candidates[at].quantities[0])
        for group in groups[:most]
        for at in group.order[:each]
    ]
    title = "Candidates from best to worst" if len(groups) == 1 else "Results, ranked only where they are comparable"
    ranking = _ranking("The winner of each comparison" if each == 1 and total > len(groups) else title, rows, digits)
    left_out = _left_out(len(groups) - most, "result") if each == 1 else _left_out(total - len(rows), "candidate")
    ranking.footnote = " ".join(filter(None, [ranking.footnote, _bayes_error(rows), left_out]))
    every = [Row(group.label, one, q) for group in groups[:most] for one in group.candidates for q in one.quantities]
    if len(groups) > 1:
        return [ranking, _after_selection(every, digits)]
    declared = [row for row in every if row.quantity == row.candidate.quantities[0]][:most]
    return [
        ranking,
        _after_selection(every, digits),
        _other_costs(rows, digits),
        _error_parts(declared),
        _fits(declared),
    ]


def _ranking(title: str, rows: Sequence[Row], digits: int) -> Grid:
    grid = Grid(title)
    _add_groups(grid, rows)
    if any(row.candidate.varied for row in rows):
        grid.add("Candidate", [row.candidate.label for row in rows], "label")
    if any(rank_of(row.candidate) < np.inf for row in rows) and len(rows) > len({row.group for row in rows}):
        grid.strong = {at for at, row in enumerate(rows) if rank_of(row.candidate) == 1}
        grid.add("Rank", [count(row.candidate.metrics.get("rank")) + _mark(row.candidate) for row in rows])
        marks = {_mark(row.candidate) for row in rows}
        grid.footnote = " ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in marks)
    mixed = _add_varying(grid, "Cost", [row.quantity.title for row in rows])
    grid.add("Estimate" if mixed else capitalised(rows[0].quantity.title), [row.estimate(digits) for row in rows])
    _add_intervals(grid, rows)
    grid.add("Difference from best", [row.difference() for row in rows])
    grid.add("Training", [number(row.metric("_train")) for row in rows], "extra")
    return grid


def _mark(candidate: CandidateRecord) -> str:
    if candidate.facts.get("one_se_choice") and rank_of(candidate) > 1:
        return "†"
    return "*" if candidate.metrics.get("within_one_se") else ""


def _bayes_error(rows: Sequence[Row]) -> str:
    first, *others = {number(row.candidate.metrics.get("bayes_error")) for row in rows}
    return f"The Bayes error, which no classifier can beat, is {first}." if first and not others else ""


def _other_costs(rows: Sequence[Row], digits: int) -> Grid:
    grid = _labelled("Other estimates", rows)
    for place, quantity in enumerate({q.name: q for row in rows for q in row.candidate.quantities}.values()):
        same, title = [row._replace(quantity=quantity) for row in rows], capitalised(quantity.title)
        if place:
            grid.add(title, [row.estimate(digits) for row in same])
            _add_intervals(grid, same)
        for suffix, kind in _OTHER_ESTIMATES.items():
            grid.add(f"{title}, {kind}", [row.estimate(digits, suffix) for row in same])
    return grid


def _costs_alone(rows: Sequence[Row], digits: int) -> Grid:
    grid = Grid("Estimated costs", footnote=_bayes_error(rows))
    grid.add("Cost", [row.quantity.title for row in rows], "label")
    grid.add("Estimate", [row.estimate(digits) for row in rows])
    _add_intervals(grid, rows)
    grid.add("Std. error", [number(row.metric("_se")) for row in rows])
    for suffix, heading in {"_train": "training", **_OTHER_ESTIMATES}.items():
        grid.add(capitalised(heading), [row.estimate(digits, suffix) for row in rows])
    return grid


def _after_selection(rows: Sequence[Row], digits: int) -> Grid:
    found = [(row, suffix) for row in rows for suffix in _AFTER_SELECTION if row.metric(suffix) is not None]
    grid = Grid("The winner, scored on rows that had no part in choosing it")
    if found:
        _add_varying(grid, "Settings", [row.group for row, _ in found])
        grid.add("Scored", [_AFTER_SELECTION[suffix] for _, suffix in found], "label")
        mixed = _add_varying(grid, "Cost", [row.quantity.title for row, _ in found])
        quantity = found[0][0].quantity
        grid.add(
            "Estimate" if mixed else capitalised(quantity.title), [row.estimate(digits, end) for row, end in found]
        )
        grid.add(interval_heading(quantity), [row.interval(suffix) for row, suffix in found], "interval")
        grid.add("Std. error", [number(row.metric(f"{suffix}_se")) for row, suffix in found], "extra")
    return grid


def _error_parts(rows: Sequence[Row]) -> Grid:
    grid = _labelled("Where the expected test error comes from", rows)
    for name, heading in ERROR_PARTS.items():
        _add_metric(grid, heading, rows, name, number)
    return grid


def _fits(rows: Sequence[Row]) -> Grid:
    rows = [row for row in rows if "aic" in row.candidate.metrics]
    if len({row.candidate.metrics["aic"] for row in rows}) < 2:
        return Grid("")
    grid = _labelled("Fits to all rows", rows)
    deviance = "deviance_full" if "deviance_full" in rows[0].candidate.metrics else "deviance"
    _add_metric(grid, "Deviance", rows, deviance, lambda value: number(value, 5))
    _add_metric(grid, "AIC", rows, "aic", lambda value: number(value, 5))
    _add_metric(grid, "Df", rows, "anova_df", count)
    _add_metric(grid, "Deviance change", rows, "anova_deviance", number)
    _add_metric(grid, "p", rows, "anova_p", p_value)
    if any("anova_p" in row.candidate.metrics for row in rows):
        grid.footnote = "p is from a chi-squared test against the previous candidate, if they are nested. "
    if len({row.candidate.facts["response"] for row in rows}) > 1:
        grid.footnote += "Deviance and AIC compare only candidates with the same left side."
    return grid


def _statistics(rows: Sequence[Row], digits: int, most: int) -> Grid:
    grid = Grid("Estimates", footnote=_left_out(len(rows) - most, "estimate"))
    rows = rows[:most]
    _add_groups(grid, rows)
    _add_varying(grid, "Candidate", [row.candidate.label for row in rows])
    if len({row.quantity.title for row in rows}) > 1 or not grid.columns:
        grid.add("Statistic", [row.quantity.title for row in rows], "label")
    grid.add("Estimate", [row.estimate(digits) for row in rows])
    _add_intervals(grid, rows)
    grid.add("Std. error", [number(row.metric("_se"), digits) for row in rows])
    grid.add("Bias", [number(row.metric("_bias")) for row in rows])
    grid.add("Corrected", [row.estimate(digits, "_corrected") for row in rows])
    if any(row.metric("_nonfinite") for row in rows):
        grid.add("Not finite", [count(row.metric("_nonfinite")) for row in rows])
    return grid


def _over_seeds(study: SeedStudy, most: int) -> Grid:
    values, wins, labels = study.metric(study.quantity.name), study.wins, study.labels
    with np.errstate(invalid="ignore", over="ignore"):
        means = values.mean(axis=0)
    order = np.lexsort([-means if study.quantity.larger_is_better else means, -wins])[:most].tolist()
    title = f"Over {counted(len(study.seeds), 'seed')}" + (f", with {study.label}" if study.label else "")
    grid = Grid(title, strong={0} if study.is_contest else set(), footnote=_left_out(len(labels) - most, "candidate"))
    _add_varying(grid, "Candidate", [labels[at] for at in order])
    if study.is_contest:
        grid.add("Wins", [count(wins[at]) for at in order])
    grid.add(f"Mean {study.quantity.title}", [number(means[at]) for at in order])
    grid.add("Lowest", [number(values[:, at].min()) for at in order])
    grid.add("Highest", [number(values[:, at].max()) for at in order])
    return grid


def _labelled(title: str, rows: Sequence[Row]) -> Grid:
    grid = Grid(title)
    _add_varying(grid, "Candidate", [row.candidate.label for row in rows])
    return grid


def _add_groups(grid: Grid, rows: Sequence[Row]) -> None:
    """Subheadings if the groups have several rows, else a column."""
    starts = {at: row.group for at, row in enumerate(rows) if not at or row.group != rows[at - 1].group}
    if 1 < len(starts) < len(rows):
        grid.sections = starts
    else:
        _add_varying(grid, "Settings", [row.group for row in rows])


def _add_varying(grid: Grid, heading: str, labels: Sequence[str]) -> bool:
    """Add a column of labels, unless it says the same in every row."""
    if varies := len(set(labels)) > 1:
        grid.add(heading, labels, "label")
    return varies


def _add_intervals(grid: Grid, rows: Sequence[Row]) -> None:
    headings = [interval_heading(row.quantity) for row in rows]
    grid.add(headings[0] if len(set(headings)) == 1 else "Interval", [row.interval() for row in rows], "interval")


def _add_metric(grid: Grid, heading: str, rows: Iterable[Row], name: str, shown: Callable[[float | None], str]) -> None:
    grid.add(heading, [shown(row.candidate.metrics.get(name)) for row in rows])


def _left_out(number_of_rows: int, noun: str) -> str:
    return f"Not shown: {counted(number_of_rows, f'more {noun}')}." if number_of_rows > 0 else ""
