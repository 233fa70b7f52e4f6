"""From a config and its overrides to validated jobs. The command and `bootfold.run` both come this way."""

import difflib
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bootfold.config.candidates import candidate_count, candidates_of, described
from bootfold.config.choices import CHOICE_KEYS, GROUPS, SOURCES, as_mapping, with_preset
from bootfold.config.experiment import EXPERIMENT_KEYS
from bootfold.config.files import ExperimentFile
from bootfold.config.job import Job
from bootfold.config.options import Options, Tracking
from bootfold.config.overlay import VARYING_KEYS, Axes, Config, assigned, crossed, dotted, overridden, sets
from bootfold.config.paths import anchored
from bootfold.config.presets import preset_names
from bootfold.config.public import public
from bootfold.config.values import listed_values
from bootfold.config.variables import Substitution, reached_from, resolved, variables_in
from bootfold.core import limits
from bootfold.core.component import validated
from bootfold.core.errors import BootfoldError, shortened, suggestion

OPTION_KEYS = tuple(Options.model_fields)
KEYS = (*EXPERIMENT_KEYS, *VARYING_KEYS, *OPTION_KEYS)


@dataclass(frozen=True)
class Study:
    options: Options
    jobs: tuple[Job, ...]
    labels: tuple[str, ...]  # for each job, the swept values that tell it from the others


def expand_file(file: ExperimentFile, overrides: Axes, labelled: Collection[str] = ()) -> Study:
    """As `expand`, and a message about one of the file's keys says where that key is."""
    try:
        return expand(file.config, overrides, labelled)
    except BootfoldError as error:
        key = re.split(r"[^\w.]", str(error), maxsplit=1)[0]
        top = key.partition(".")[0]
        place = file.places.get(key) or file.places.get(top)
        if place is None or any(name.partition(".")[0] == top for name in overrides):
            raise
        raise BootfoldError(f"{place}: {error}") from None


def expand(config: Config, overrides: Axes | None = None, labelled: Collection[str] = ()) -> Study:
    """`overrides` gives each key its values: one, or several to sweep over. Swept and `labelled` keys name the jobs."""
    composed = compose(config, overrides or {}, labelled)
    options = _options(composed[0][0])
    folder = Path.cwd()
    configs = [_self_contained(job_config, folder) for job_config, _ in composed]
    if (count := len(configs) * candidate_count(configs[0])) > limits.SWEEP_JOBS:
        raise BootfoldError(
            f"The sweep has {count:,} runs, over the limit of {limits.SWEEP_JOBS:,}. List fewer values."
        )
    jobs = [Job(options.name, candidates_of(job_config), _stored(job_config)) for job_config in configs]
    return Study(options, tuple(jobs), tuple(label for _, label in composed))


def compose(config: Config, overrides: Axes, labelled: Collection[str] = ()) -> list[tuple[Config, str]]:
    """Each job's config and label, before validation."""
    for key in config.keys() & VARYING_KEYS:
        config = assigned(config, key, config[key])
    _check_keys(config, overrides)
    axes, optional = _sweep_axes(config, overrides)
    config = {key: value for key, value in config.items() if key != "sweep"}
    if not axes:
        return [(config, "")]
    swept = [key for key, values in axes.items() if len(values) > 1 or key in labelled]
    if (count := math.prod(map(len, axes.values()))) > limits.SWEEP_JOBS:
        raise BootfoldError(
            f"The sweep has {count:,} jobs, over the limit of {limits.SWEEP_JOBS:,}. List fewer values."
        )
    for key in swept:
        if key.partition(".")[0] in OPTION_KEYS:
            raise BootfoldError(f"{key} can't be swept, because all the jobs share it. Give it one value.")
    # `-m resampling=kfold,loocv resampling.k=5,10` would give loocv twice.
    distinct = {
        tuple((key, id(value)) for key, value in values.items()): (job_config, values)
        for job_config, values in crossed(config, axes, overridden, optional)
    }
    return [
        (job_config, " ".join(f"{key}={described(key, values[key])}" for key in swept if key in values))
        for job_config, values in distinct.values()
    ]


def _sweep_axes(config: Config, overrides: Axes) -> tuple[Axes, frozenset[str]]:
    """The values of each key, and the file's swept options whose kind the overrides may have taken away."""
    given: dict[str, list[Any]] = {}
    for key, values in overrides.items():
        if key.partition(".")[0] == "sweep":
            config = assigned(config, key, values[0] if len(values) == 1 else values)
            continue
        # Options without a kind are set after the kind, like dotted keys.
        if key in CHOICE_KEYS and len(values) == 1 and isinstance(values[0], dict) and _is_kindless(key, values[0]):
            given |= {f"{key}.{option}": [value] for option, value in values[0].items()}
        else:
            given[key] = values
    swept = {key: listed_values(f"sweep.{key}", values) for key, values in (config.get("sweep") or {}).items()}
    swept = {key: values for key, values in swept.items() if not sets(given.get(key.partition(".")[0], [None])[0], key)}
    return swept | given, frozenset(key for key in swept if key.partition(".")[0] in given and key not in given)


def _is_kindless(key: str, choice: Config) -> bool:
    return not choice.keys() & (SOURCES if key == "dataset" else ("kind", "expr"))


def _check_keys(config: Config, overrides: Axes) -> None:
    """Any other key is a variable, if some value interpolates it."""
    written = [*config.items(), *overrides.items()]
    for key in VARYING_KEYS:
        for axes in (config.get(key), *overrides.get(key, ())):
            written += dotted(key, axes).items()
    for key, _ in written:
        if key.count(".") > limits.YAML_DEPTH:
            raise BootfoldError(f"{shortened(key)} nests deeper than the limit of {limits.YAML_DEPTH} levels.")
    written = [(re.sub(r"^(sweep\.)?(compare\.)?", "", key), value) for key, value in written]
    others = [name for key, _ in written if (name := key.partition(".")[0]) not in KEYS]
    used = variables_in([{key: _spelled_out(key, value)} for key, value in written]) if others else set()
    for name in others:
        if name not in used:
            raise BootfoldError(
                f"{shortened(name)} is not a known key, and no value uses it as ${{{shortened(name)}}}. "
                + _likely_key(name, used)
            )


def _likely_key(name: str, variables: Iterable[str]) -> str:
    homes = [key for key, group in GROUPS.items() if any(name in kind.model_fields for kind in group.kinds.values())]
    return f"Did you mean {homes[0]}.{name}?" if homes else suggestion(name, [*KEYS, *variables])


def _self_contained(config: Config, folder: Path) -> Config:
    """With presets spelled out and paths absolute, so that the job runs the same from any folder."""
    substituted = Substitution(config)
    compared = config.get("compare") or {}
    settled = {key: value for key, value in config.items() if value is not None}
    for key, value in settled.items():
        # Variables may give a path or a whole list of candidates, unless they differ between candidates.
        is_whole = isinstance(value, str) and re.fullmatch(r"\$\{[\w.]+\}", value)
        is_settled = key in KEYS and (is_whole or key in ("dataset", "functions"))
        if is_settled and not reached_from([key], config) & (compared.keys() - {key}):
            value = substituted(value, key)
        settled[key] = _spelled_out(key, value)
    if compared:
        settled["compare"] = {key: _spelled_out(key, values) for key, values in compared.items()}
    return anchored(_without_unused_variables(settled), folder)


def _without_unused_variables(config: Config) -> Config:
    """An override may have replaced the only value that used a variable."""
    compared = config.get("compare") or {}
    if config.keys() <= set(KEYS) and not compared:
        return config
    used = reached_from([key for key in KEYS if key not in (*OPTION_KEYS, "compare")], config)
    kept = {key: value for key, value in config.items() if key in used or key in KEYS}
    if compared:
        kept["compare"] = {key: values for key, values in compared.items() if key.partition(".")[0] in {*used, *KEYS}}
    return kept


def _spelled_out(key: str, value: Any) -> Any:
    if key not in (*GROUPS, "dataset") or (isinstance(value, str) and value.startswith("${")):
        return value
    return [_spelled_out(key, entry) for entry in value] if isinstance(value, list) else with_preset(key, value)


def _stored(config: Config) -> Config:
    return public({key: value for key, value in config.items() if key not in (*OPTION_KEYS, "workers")})


def options_of(config: Config, overrides: Axes) -> Options:
    return _options(compose(config, overrides)[0][0])


def _options(config: Config) -> Options:
    substituted = Substitution(config)
    keys = {key: substituted(config[key], key) for key in OPTION_KEYS if config.get(key) is not None}
    # The name is stored, so what it takes from the environment stays as written.
    keys = {
        key: value if key == "name" and "oc.env" in str(value) else resolved(value, key) for key, value in keys.items()
    }
    if "tracking" in keys:
        keys["tracking"] = tracking_of(keys["tracking"])
    return validated(Options, keys)


def tracking_of(choice: Any) -> Tracking | None:
    presets = preset_names("tracking") if isinstance(choice, str) and choice.isalpha() else []
    if "uri" in as_mapping("tracking", choice) and (
        near := difflib.get_close_matches(str(choice), presets, n=1, cutoff=0.7)
    ):
        raise BootfoldError(f"tracking is {choice!r}. Did you mean {near[0]}? For a folder, write ./{choice}.")
    options = resolved(with_preset("tracking", choice), "tracking")
    if options.get("kind") == "none":
        return None
    return validated(Tracking, options, "tracking")
