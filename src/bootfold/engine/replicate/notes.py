"""What a reader must know to trust a statistic's figures, and the sentence that sums them up."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bootfold.core.errors import listed, shortened
from bootfold.core.records import CandidateRecord, Quantity
from bootfold.language.aggregates import RECIPES
from bootfold.language.syntax import Call, Node, parse, walk

NOTES = {
    "infinite": "{count} of {total} replicates are infinite. They keep their place in the ordering, so the interval "
    "stands, but the bias and the standard error are undefined.",
    "separated": "the predictors separate the responses perfectly in {count} of {total} resamples, which makes the "
    "coefficient infinite. Those keep their place in the ordering, so the interval stands, but the bias and the "
    "standard error are undefined.",
    "undefined": "{count} of {total} replicates are undefined, and the figures come from the others. If a group is "
    "missing from those resamples, name its column in resampling.strata.{detail}",
    "inestimable": "{count} of {total} resamples can't estimate the coefficient, and the figures come from the others. "
    "If a rare level is missing from those resamples, name its column in resampling.strata, or merge the level. "
    "Otherwise the fit did not converge.",
    "fallback": "{detail}",
    "few": "the interval ends among the last {count} of {total} replicates, so it is rough. Raise resampling.times, or "
    "set it to auto.",
    "unsettled": "resampling.times is auto, and stopped at its cap of {total} before the ends were stable. The "
    "_ci_low_mcse and _ci_high_mcse metrics give their Monte Carlo errors.",
    "no error": "{count} of {total} replicates have no standard error of their own, and the interval comes from the "
    "others.",
    "pooled": "BCa's acceleration comes from leaving out {count} random groups of rows, since leaving out each row "
    "would take far longer than the bootstrap.",
    "extreme": "no resample can go beyond the data's own minimum or maximum, so the bootstrap's standard error and "
    "interval for an extreme are unreliable at any sample size.",
    "ranks": "the jackknife's standard error is unreliable for quantiles and extremes, and so is its bias, because "
    "leaving out a row moves them to one of only a few values, however many rows there are. For a quantile, use "
    "resampling: bootstrap.",
    "not finite": "{count} of {total} leave-one-out values are infinite or undefined, so the bias, the standard error "
    "and the interval are undefined.{detail}",
}
_MOST_CLAUSES = 3
METHOD_NAMES = {"bca": "BCa", "bc": "bias-corrected percentile (BC)", "t": "Student's t"}


@dataclass
class Notes:
    """Gathers remarks on single statistics, so that one note covers all of a kind."""

    total: int
    several: bool
    _remarks: dict[tuple[str, str], dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, kind: str, title: str, count: int, detail: str = "") -> None:
        if count:
            self._remarks[kind, detail][title] = count

    def __iter__(self) -> Iterator[str]:
        for (kind, detail), counts in self._remarks.items():
            most = max(counts.values())
            count = f"{'up to ' * (min(counts.values()) < most)}{most:,}"
            note = NOTES[kind].format(count=count, total=f"{self.total:,}", detail=detail)
            if self.several:
                yield f"For {listed(shortened(title, 40) for title in counts)}: {note}"
            else:
                yield note if note.startswith("resampling") else note[0].upper() + note[1:]


def fallback(asked: str, used: str, why_not: str) -> str:
    asked, used = (METHOD_NAMES.get(method, method) for method in (asked, used))
    return f"the {asked} interval is undefined, because {why_not}. The {used} interval is given instead."


def first_failure(failure: str) -> str:
    return f" The first error was: {failure}" if failure else ""


def calls(tree: Node | None, functions: Sequence[str]) -> bool:
    """Whether an expression uses one of these aggregates, itself or through another's recipe."""
    called = {node.function for node in walk(tree) if isinstance(node, Call)} if tree else set()
    return any(
        name in functions or (name in RECIPES and calls(parse(RECIPES[name], name), functions)) for name in called
    )


def finding_of(candidates: Sequence[CandidateRecord]) -> str:
    clauses = []
    for candidate in candidates:
        labelled = len(candidates) > 1 and candidate.label != candidate.quantities[0].title
        clauses += [f"for {candidate.label}, " * labelled + clause for clause in _clauses(candidate)]
    more = len(clauses) - _MOST_CLAUSES
    sentence = "; ".join(clauses[:_MOST_CLAUSES]) + f"; the table has {more:,} more" * (more > 0) + "."
    return sentence[0].upper() + sentence[1:] if sentence.startswith(("for ", "the ")) else sentence


def _clauses(candidate: CandidateRecord) -> list[str]:
    metrics, slopes = candidate.metrics, [one for one in candidate.quantities if one.title != "(Intercept)"]
    if "coefficients" not in candidate.tables or len(candidate.settings["statistic"]) > 1 or not slopes:
        return [_estimate(candidate, quantity) for quantity in candidate.quantities]
    if len(slopes) == 1:
        return [f"the coefficient of {_estimate(candidate, slopes[0])}"]
    clear = [one.title for one in slopes if metrics[f"{one.name}_ci_low"] > 0 or metrics[f"{one.name}_ci_high"] < 0]
    which = f"{len(clear) or 'none'} of {len(slopes):,} terms" + f" ({listed(clear)})" * bool(clear)
    return [f"the {slopes[0].level * 100:g}% interval excludes 0 for {which}"]


def _estimate(candidate: CandidateRecord, quantity: Quantity) -> str:
    value, low, high = (candidate.metrics[quantity.name + ending] for ending in ("", "_ci_low", "_ci_high"))
    reach = min((abs(end - value) for end in (low, high) if end != value and math.isfinite(end)), default=0)
    digits = min(max(4, 2 + math.ceil(math.log10(abs(value) / reach))), 15) if reach and value else 4
    shown = [f"{float(f'{number:.{digits}g}'):,.15g}".replace("inf", "Inf") for number in (value, low, high)]
    level = f"{quantity.level * 100:g}%"
    interval = {
        "both": f"{level} interval {shown[1]} to {shown[2]}",
        "lower": f"at least {shown[1]} with {level} confidence",
        "upper": f"at most {shown[2]} with {level} confidence",
    }[quantity.side]
    defined = not math.isnan(low) and not math.isnan(high)
    return f"{shortened(quantity.title)} is {shown[0]}" + f" ({interval})" * defined
