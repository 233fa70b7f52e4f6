"""What was done, in words."""

from bootfold.core.errors import counted
from bootfold.reporting.overview import Overview


def headline(overview: Overview) -> str:
    """The experiment's name, and whichever of the rows and the scheme all its jobs share."""
    firsts = [job.candidates[0] for job in overview.jobs]
    rows = {
        f"{counted(int(first.metrics['n']), 'row')} of {job.dataset['name']}"
        for job, first in zip(overview.jobs, firsts, strict=True)
    }
    schemes = {first.facts["scheme"] for first in firsts}
    parts = [counted(len(firsts), "job")] if len(firsts) > 1 else []
    parts += [shared.pop() for shared in (rows, schemes) if len(shared) == 1]
    return f"{overview.jobs[0].name}: {', '.join(parts)}"
