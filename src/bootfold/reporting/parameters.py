"""A candidate's nested settings as flat parameters, named as they are on the command line."""

from collections.abc import Mapping
from typing import Any

from bootfold.core.records import CandidateRecord, Scalar


def flat_params(candidate: CandidateRecord) -> dict[str, Scalar]:
    """What tells the candidate from the others, then every setting that has a value."""
    return {**candidate.varied, **flattened(candidate.settings)}


def flattened(settings: Mapping[str, Any]) -> dict[str, Scalar]:
    """`{"resampling": {"kind": "kfold", "k": 5}}` becomes `{"resampling": "kfold", "resampling.k": 5}`."""
    flat: dict[str, Scalar] = {}
    for key, value in settings.items():
        _add(flat, key, value)
    return flat


def _add(flat: dict[str, Scalar], key: str, value: Any) -> None:
    if isinstance(value, str | int | float):
        flat[key] = value
    elif isinstance(value, list | tuple):
        if len(value) == 1:
            _add(flat, key, value[0])
        elif any(isinstance(item, Mapping) for item in value):
            for position, item in enumerate(value, 1):
                _add(flat, f"{key}.{position}", item)
        elif value:
            flat[key] = ", ".join(map(str, value))
    elif isinstance(value, Mapping):
        for option, item in value.items():
            _add(flat, key if option == "kind" else f"{key}.{option}", item)
    elif value is not None:
        flat[key] = str(value)
