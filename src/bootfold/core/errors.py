"""Users' mistakes, and the wording that their messages share."""

import difflib
from collections.abc import Iterable

# What R, scikit-learn and SciPy call the things that have other names here.
_ELSEWHERE = {
    "b": "times", "c": "factor", "cluster": "groups", "conf": "level", "confidence_level": "level", "cv": "resampling",
    "data": "dataset", "folds": "k", "lambda": "alpha", "metric": "cost", "mtry": "max_features",
    "n_resamples": "times", "n_splits": "k", "ntree": "n_estimators", "pr_auc": "average_precision", "r": "times",
    "random_state": "seed", "recall": "sensitivity", "roc_auc": "auc", "scoring": "cost", "v": "k",
}  # fmt: skip


class BootfoldError(Exception):
    """A mistake that the user can fix. Its message names the key, the value, the rule and a way out."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid spelling, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if (ours := _ELSEWHERE.get(word.casefold())) in by_folded:
        return f"Did you mean {ours}?"
    nearest = difflib.get_close_matches(word.casefold()[:100], by_folded, n=1, cutoff=0.6)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]}?"
    return f"The choices are {listed(by_folded.values(), most=30)}." if by_folded else ""


def install_extra(extra: str) -> str:
    return f"Install the extra: pip install '.[{extra}]' in bootfold's folder."


def listed(items: Iterable[object], most: int = 5, last: str = "and") -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """'1 row', or '2,179 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: object, most: int = 80) -> str:
    """A value cut to a length that a message can carry."""
    words = str(text)
    return words if len(words) <= most else words[: most - 3] + "..."
