"""Runs every benchmark, or those whose name holds one of the given words: python -m benchmarks.run [WORD ...]"""

import importlib
import pkgutil
import sys

import numpy as np

import benchmarks
from benchmarks.harness import Case, measure


def all_cases() -> list[Case]:
    modules = [
        importlib.import_module(f"benchmarks.{found.name}") for found in pkgutil.iter_modules(benchmarks.__path__)
    ]
    return [case for module in modules for case in getattr(module, "CASES", ())]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def main(words: list[str]) -> int:
    print("| Work | Peer | bootfold | Peer's time | Times faster | Target | Peak memory | Answers |")
    print("| --- | --- | --: | --: | --: | --: | --: | --- |")
    disagreements = 0
    for case in all_cases():
        if words and not any(word.casefold() in case.name.casefold() for word in words):
            continue
        outcome = measure(case, np.random.default_rng())
        ratio = outcome.their_seconds / outcome.our_seconds
        disagreements += not outcome.agrees
        cells = [
            case.name,
            case.peer,
            duration(outcome.our_seconds),
            duration(outcome.their_seconds),
            f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}",
            f"{case.target:.3g}" + ("" if ratio >= case.target else " (missed)"),
            f"{outcome.our_peak_bytes / 1e6:,.0f} MB",
            "agree" if outcome.agrees else "DIFFER",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
