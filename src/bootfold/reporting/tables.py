"""Which numbers each kind of result shows, and under what headings."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bootfold.core.errors import counted
from bootfold.core.records import CandidateRecord, Quantity
from bootfold.reporting.grid import Grid
from bootfold.reporting.numbers import BRIEF_DIGITS, count, interval, interval_heading, number, p_value
from bootfold.reporting.overview import Group, Overview, rank_of
from bootfold.reporting.seeds import SeedStudy
from bootfold.reporting.text import capitalised

# Metrics named `Q` plus a suffix, and metrics with a name of their own.
_OTHER_ESTIMATES = {"_adjusted": "Adjusted", "_oob": "Out-of-bag", "_632": ".632", "_632plus": ".632+"}
_AFTER_SELECTION = {"_test": "On the test rows", "_nested": "The whole selection (nested)"}
ERROR_PARTS = {
    "bias2": "Squared bias",
    "variance": "Variance",
    "irreducible": "Irreducible",
    "bayes_error": "Bayes error",
}


class Row(NamedTuple):
    group: str
    candidate: CandidateRecord
    quantity: Quantity

    def metric(self, suffix: str = "") -> float | None:
        return self.candidate.metrics.get(self.quantity.name + suffix)

    def estimate(self, digits: int, suffix: str = "") -> str:
        return number(self.metric(suffix), digits, self.metric("_se"))

    def interval(self, suffix: str = "", digits: int = BRIEF_DIGITS) -> str:
        return interval(self.metric(f"{suffix}_ci_low"), self.metric(f"{suffix}_ci_high"), digits)


def result_grids(overview: Overview, digits: int, most: int) -> list[Grid]:
    """A job's tables, or the one table of a sweep. Each shows at most `most` candidates."""
    groups = overview.groups
    if len(groups) == 1 and len(groups[0].candidates) == 1:
        return candidate_grids(groups[0].best, digits, most)
    grids = []
    if costs := [group for group in groups if group.best.task != "statistic"]:
        grids += _cost_grids(costs, digits, most)
    if statistics := [group for group in groups if group.best.task == "statistic"]:
        rows = [Row(g.label, one, q) for g in statistics for one in g.candidates for q in one.quantities]
        grids.append(_statistics(rows, digits, most))
    grids += [_over_seeds(study, most) for study in overview.studies]
    return [grid for grid in grids if grid.has_figures]


def candidate_grids(candidate: CandidateRecord, digits: int, most: int) -> list[Grid]:
    rows = [Row("", candidate, quantity) for quantity in candidate.quantities]
    if candidate.task == "statistic":
        return [_statistics(rows, digits, most)]
    grids = [_costs_alone(rows, digits), _after_selection(rows, digits), _error_parts(rows[:1])]
    return [grid for grid in grids if grid.has_figures]


def coefficient_grid(candidate: CandidateRecord, most: int) -> Grid:
    table = candidate.tables["coefficients"]
    shown = table.head(most)
    grid = Grid("Coefficients of the fit to all rows", footnote=_left_out(len(table) - most, "term"))
    grid.add("Term", shown["term"], is_label=True)
    for heading, name in {"Estimate": "estimate", "Std. error": "std_error", "Statistic": "statistic"}.items():
        grid.add(heading, map(number, shown.get(name, ())))
    grid.add("p", map(p_value, shown.get("p_value", ())))
    return grid


def _cost_grids(groups: Sequence[Group], digits: int, most: int) -> list[Grid]:
    total = sum(len(group.candidates) for group in groups)
    each = max(most // len(groups), 1) if total > most else total
    rows = [
        Row(group.label, group.candidates[at], group.candidates[at].quantities[0])
        for group in groups[:most]
        for at in group.order[:each]
    ]
    ranking = _ranking(rows, digits)
    ranking.footnote = " ".join(filter(None, [ranking.footnote, _left_out(total - len(rows), "run")]))
    winners = [Row(group.label, one, q) for group in groups[:most] for one in group.candidates for q in one.quantities]
    if len(groups) > 1:
        return [ranking, _after_selection(winners, digits)]
    declared = [row for row in winners if row.quantity == row.candidate.quantities[0]][:most]
    return [
        ranking,
        _other_costs(rows, digits),
        _after_selection(winners, digits),
        _error_parts(declared),
        _fits(declared),
    ]


def _ranking(rows: Sequence[Row], digits: int) -> Grid:
    contest = len({row.candidate.label for row in rows}) > 1
    winners = {at for at, row in enumerate(rows) if contest and rank_of(row.candidate) == 1}
    grid = Grid("", strong=winners if len(winners) < len(rows) else set())
    _add_varying(grid, "Job", [row.group for row in rows])
    _add_varying(grid, "Candidate", [row.candidate.label for row in rows])
    if any(rank_of(row.candidate) < np.inf for row in rows) and len(rows) > len({row.group for row in rows}):
        near = [bool(row.candidate.metrics.get("within_one_se")) for row in rows]
        grid.add(
            "Rank", [count(row.candidate.metrics.get("rank")) + " *"[on] for row, on in zip(rows, near, strict=True)]
        )
        grid.footnote = "* Within one standard error of the best." if any(near) else ""
    mixed = _add_varying(grid, "Cost", [row.quantity.title for row in rows])
    grid.add("Estimate" if mixed else capitalised(rows[0].quantity.title), [row.estimate(digits) for row in rows])
    _add_intervals(grid, rows)
    grid.add("Difference from best", [_difference(row) for row in rows])
    grid.add("Training", [number(row.metric("_train")) for row in rows])
    return grid


def _difference(row: Row) -> str:
    if row.metric("_diff") is None or rank_of(row.candidate) == 1:
        return ""
    return f"{number(row.metric('_diff'), 3)} {row.interval('_diff', 3)}".strip()


def _other_costs(rows: Sequence[Row], digits: int) -> Grid:
    grid = _labelled("Other estimates", rows)
    for place, quantity in enumerate({q.name: q for row in rows for q in row.candidate.quantities}.values()):
        same = [row._replace(quantity=quantity) for row in rows]
        if place:
            grid.add(capitalised(quantity.title), [row.estimate(digits) for row in same])
            _add_intervals(grid, same)
        for suffix, heading in _OTHER_ESTIMATES.items():
            grid.add(f"{heading} {quantity.title}", [row.estimate(digits, suffix) for row in same])
    return grid


def _costs_alone(rows: Sequence[Row], digits: int) -> Grid:
    grid = Grid("")
    grid.add("Cost", [row.quantity.title for row in rows], is_label=True)
    grid.add("Estimate", [row.estimate(digits) for row in rows])
    grid.add("Std. error", [number(row.metric("_se")) for row in rows])
    _add_intervals(grid, rows)
    for suffix, heading in {"_train": "Training", **_OTHER_ESTIMATES}.items():
        grid.add(heading, [row.estimate(digits, suffix) for row in rows])
    return grid


def _after_selection(rows: Sequence[Row], digits: int) -> Grid:
    found = [(row, suffix) for row in rows for suffix in _AFTER_SELECTION if row.metric(suffix) is not None]
    grid = Grid("The winner, free of the optimism of having been chosen")
    if found:
        _add_varying(grid, "Job", [row.group for row, _ in found])
        grid.add("Scored", [_AFTER_SELECTION[suffix] for _, suffix in found], is_label=True)
        mixed = _add_varying(grid, "Cost", [row.quantity.title for row, _ in found])
        quantity = found[0][0].quantity
        grid.add(
            "Estimate" if mixed else capitalised(quantity.title), [row.estimate(digits, end) for row, end in found]
        )
        grid.add("Std. error", [number(row.metric(f"{suffix}_se")) for row, suffix in found])
        grid.add(interval_heading(quantity), [row.interval(suffix) for row, suffix in found])
    return grid


def _error_parts(rows: Sequence[Row]) -> Grid:
    grid = _labelled("Where the expected test error comes from", rows)
    for name, heading in ERROR_PARTS.items():
        _add_metric(grid, heading, rows, name, number)
    return grid


def _fits(rows: Sequence[Row]) -> Grid:
    grid = _labelled("Fits to all rows", rows)
    _add_metric(grid, "Deviance", rows, "deviance", lambda value: number(value, 5))
    _add_metric(grid, "AIC", rows, "aic", lambda value: number(value, 5))
    _add_metric(grid, "Df", rows, "anova_df", count)
    _add_metric(grid, "Deviance change", rows, "anova_deviance", number)
    _add_metric(grid, "p", rows, "anova_p", p_value)
    if any("anova_p" in row.candidate.metrics for row in rows):
        grid.footnote = "p: chi-squared test against the candidate above, where one is nested in the other."
    return grid


def _statistics(rows: Sequence[Row], digits: int, most: int) -> Grid:
    grid = Grid("", footnote=_left_out(len(rows) - most, "estimate"))
    rows = rows[:most]
    _add_varying(grid, "Job", [row.group for row in rows])
    _add_varying(grid, "Candidate", [row.candidate.label for row in rows])
    if len({row.quantity.title for row in rows}) > 1 or not grid.columns:
        grid.add("Statistic", [row.quantity.title for row in rows], is_label=True)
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


def _add_varying(grid: Grid, heading: str, labels: Sequence[str]) -> bool:
    """Add a column of labels, unless it says the same in every row."""
    if varies := len(set(labels)) > 1:
        grid.add(heading, labels, is_label=True)
    return varies


def _add_intervals(grid: Grid, rows: Sequence[Row]) -> None:
    headings = [interval_heading(row.quantity) for row in rows]
    grid.add(headings[0] if len(set(headings)) == 1 else "Interval", [row.interval() for row in rows])


def _add_metric(grid: Grid, heading: str, rows: Iterable[Row], name: str, shown: Callable[[float | None], str]) -> None:
    grid.add(heading, [shown(row.candidate.metrics.get(name)) for row in rows])


def _left_out(number_of_rows: int, noun: str) -> str:
    return f"Not shown: {counted(number_of_rows, f'more {noun}')}." if number_of_rows > 0 else ""
