"""Summaries in Markdown, for the top of a run's page in MLflow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bootfold.core.records import CandidateRecord, JobRecord
from bootfold.reporting.grid import Grid
from bootfold.reporting.methods import headline
from bootfold.reporting.notes import gathered_notes
from bootfold.reporting.numbers import R_DIGITS, count, number, percent
from bootfold.reporting.overview import Failure, Overview, rank_of
from bootfold.reporting.tables import candidate_grids, coefficient_grids, result_grids
from bootfold.reporting.tables.rows import Row
from bootfold.reporting.text import markdown_text

MOST_ROWS = 30


def candidate_summary(job: JobRecord, candidate: CandidateRecord) -> str:
    grids = candidate_grids(candidate, R_DIGITS, MOST_ROWS) + coefficient_grids(candidate, MOST_ROWS)
    about = headline(Overview([replace(job, candidates=(candidate,))]))
    return _joined(
        f"**{markdown_text(candidate.label)}**" if candidate.varied else "",
        markdown_text(about),
        markdown_text(f"{_standing(job, candidate)} {job.finding}".strip()),
        *map(_table, grids),
        _list("Notes", dict.fromkeys([*job.notes, *candidate.notes])),
    )


def sweep_summary(jobs: Sequence[JobRecord], failures: Sequence[Failure] = ()) -> str:
    """Of one job's candidates, or of all the jobs of a sweep."""
    overview = Overview(jobs)
    return _joined(
        f"**{markdown_text(overview.finding)}**",
        markdown_text(headline(overview)),
        _list("Failed", [f"{failure.label}: {failure.reason}" for failure in failures]),
        *map(_table, result_grids(overview, R_DIGITS, MOST_ROWS)),
        _list("Notes", gathered_notes(overview)),
    )


def _standing(job: JobRecord, candidate: CandidateRecord) -> str:
    if len(job.candidates) == 1 or rank_of(candidate) > len(job.candidates):
        return ""
    row = Row("", candidate, candidate.quantities[0])
    sentence = f"Rank {count(rank_of(candidate))} of {len(job.candidates):,}"
    if row.difference():
        sentence += (
            f": its {row.quantity.title} differs from the best by {number(row.metric('_diff'))}, "
            f"{percent(row.quantity.level)} interval {row.interval('_diff')}"
        )
    return sentence + "."


def _table(grid: Grid) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    lines = [
        line(markdown_text(column.heading) for column in grid.columns),
        line(":---" if column.is_label else "---:" for column in grid.columns),
    ]
    for at, row in enumerate(grid.rows()):
        if at in grid.sections:
            lines.append(line([f"*With {markdown_text(grid.sections[at])}*", *[""] * (len(row) - 1)]))
        cells = [markdown_text(cell.strip()) for cell in row]
        lines.append(line(f"**{cell}**" if cell and at in grid.strong else cell for cell in cells))
    return _joined(grid.title and f"**{markdown_text(grid.title)}**", "\n".join(lines), markdown_text(grid.footnote))


def _list(title: str, items: Iterable[str]) -> str:
    lines = "\n".join(f"- {markdown_text(item)}" for item in items)
    return lines and f"**{title}**\n\n{lines}"


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
