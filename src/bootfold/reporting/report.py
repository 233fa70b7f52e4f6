"""The report: one HTML page with no scripts and no links out, which has the same bytes for the same runs."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from bootfold.core.errors import listed
from bootfold.core.records import CandidateRecord, JobRecord
from bootfold.reporting.grid import Column, Grid, in_blocks
from bootfold.reporting.methods import headline, methods_paragraphs
from bootfold.reporting.notes import gathered_notes
from bootfold.reporting.numbers import BRIEF_DIGITS, R_DIGITS
from bootfold.reporting.overview import Failure, Overview
from bootfold.reporting.provenance import Provenance
from bootfold.reporting.recipe import recipe_of
from bootfold.reporting.tables import coefficient_grids, result_grids
from bootfold.reporting.text import printable

if TYPE_CHECKING:
    from bootfold.reporting.figures import Plot

MOST_ROWS = 200
MOST_NOTEBOOK_ROWS = 30
MOST_DRAWN = 4  # candidates whose own figures are shown
_PAGE_CHARACTERS = 92
_LABEL_CHARACTERS = 26  # longer labels wrap


def html_report(jobs: Sequence[JobRecord], provenance: Provenance, failures: Sequence[Failure] = ()) -> str:
    from bootfold.reporting.figures import candidate_figures, summary_figures

    overview = Overview(jobs)
    featured = _featured(overview)
    grids = result_grids(overview, BRIEF_DIGITS, MOST_ROWS)
    grids += [grid for candidate in featured for grid in coefficient_grids(candidate, MOST_ROWS)]
    plots = [*summary_figures(overview).values(), *(p for one in featured for p in candidate_figures(one).values())]
    return (
        _templates()
        .get_template("report.html")
        .render(
            name=listed(dict.fromkeys(job.name for job in jobs)) or "bootfold",
            headline=headline(overview),
            finding=overview.finding,
            tables=[_fitted_to_the_page(grid) for grid in grids],
            failures=failures,
            figures=[(plot.title, plot.caption, _image(plot)) for plot in plots],
            notes=gathered_notes(overview),
            methods=methods_paragraphs(overview, provenance.versions),
            recipe=recipe_of(overview, provenance) if jobs else None,
        )
    )


def notebook_html(overview: Overview, failures: Sequence[Failure]) -> str:
    """The tables, the notes and the finding, in the notebook's own style."""
    return (
        _templates()
        .get_template("notebook.html")
        .render(
            headline=headline(overview),
            finding=overview.finding,
            grids=result_grids(overview, R_DIGITS, MOST_NOTEBOOK_ROWS),
            failures=failures,
            notes=gathered_notes(overview),
        )
    )


def _featured(overview: Overview) -> list[CandidateRecord]:
    """Each group's winner, or the first few statistics. Groups that differ only in their seed would look alike."""
    if overview.contest and (winner := overview.winner):
        return [winner[0].named(winner[0].candidates[winner[1]])]
    featured: dict[str, CandidateRecord] = {}
    for group in overview.groups:
        unseeded = str({key: value for key, value in group.values.items() if key != "seed"})
        for one in group.candidates if group.best.task == "statistic" else [group.best]:
            key = unseeded + one.label * (one.task == "statistic")
            featured.setdefault(key, group.named(one))
    chosen = list(featured.values())
    return chosen[: MOST_DRAWN if chosen and chosen[0].task == "statistic" else 1]


def _fitted_to_the_page(grid: Grid) -> list[Grid]:
    """A wide table in parts, one under the other, each of which leaves the labels room to be read."""

    def width(column: Column) -> int:
        return max(map(len, [*column.heading.split(), *column.aligned(" ")])) + 2

    room = _PAGE_CHARACTERS - sum(min(width(column), _LABEL_CHARACTERS) for column in grid.labels)
    blocks = in_blocks(grid.figures, lambda some: sum(map(width, some)) <= room)
    blocks = [block for block in blocks if block is blocks[0] or any(column.role != "extra" for column in block)]
    parts = [replace(grid, title="", footnote="", columns=[*grid.labels, *block]) for block in blocks]
    parts[0].title, parts[-1].footnote = grid.title, grid.footnote
    return parts


def _image(plot: "Plot") -> str:
    from bootfold.reporting.figures import svg

    return "data:image/svg+xml;base64," + base64.b64encode(svg(plot)).decode()


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("bootfold.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["printable"] = printable
    return environment
