"""Names for jobs, from the settings that tell them apart."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from bootfold.core.records import JobRecord, Scalar
from bootfold.reporting.parameters import flattened

Values: TypeAlias = Mapping[str, Scalar]

NO_EFFECT_ON_RESULTS = {"name", "sweep", "tracking", "output", "resume", "workers", "hydra"}
# Named whenever they differ. Other keys are named only where these leave two jobs alike.
_ALWAYS_NAMED = ("dataset", "model", "resampling", "cost", "seed")


def job_values(job: JobRecord) -> Values:
    """Its variables, and the settings that all its candidates share."""
    # The candidates' own labels already tell what was listed or compared.
    listings = {"compare", *(key for key in ("formula", "model") if isinstance(job.config.get(key), list))}
    config = {key: value for key, value in job.config.items() if key not in NO_EFFECT_ON_RESULTS | listings}
    settings = flattened(shared_values([candidate.settings for candidate in job.candidates]))
    return {**flattened(config), **settings, "dataset": job.dataset["name"]}


def hashes(job: JobRecord) -> Values:
    """The last resort for telling apart runs whose settings are the same."""
    return {f"{name} hash": job.digests[name][:8] for name in ("data", "functions")}


def shared_values(several: Sequence[Values]) -> Values:
    return {key: value for key, value in several[0].items() if all(other.get(key) == value for other in several)}


def distinguishing(several: Sequence[Values]) -> list[Values]:
    """Of each mapping, the few entries that tell it from the others."""
    keys = dict.fromkeys(key for values in several for key in values)
    differing = [key for key in keys if len({values.get(key) for values in several}) > 1]
    named = [key for key in differing if key in _ALWAYS_NAMED]

    def distinct(by: list[str]) -> int:
        return len({tuple(values.get(key) for key in by) for values in several})

    def length(key: str) -> tuple[bool, int, int]:
        return key.endswith(" hash"), max(len(str(values.get(key, ""))) for values in several), len(key)

    # Short values go first, so `degree=2` is chosen over the formula that it fills in.
    for key in sorted(differing, key=length):
        if distinct([*named, key]) > distinct(named):
            named.append(key)
    return [{key: values[key] for key in differing if key in named and key in values} for values in several]


def label_of(values: Values) -> str:
    return ", ".join(str(value) if key == "formula" else f"{key}={value}" for key, value in values.items())
