"""The keys that say what happens to results. They never change one."""

from typing import Literal

from pydantic import Field

from bootfold.core.component import Component


class Tracking(Component):
    """Where results are logged."""

    uri: str | None = Field(
        None, description="An MLflow tracking URI or a folder. By default `MLFLOW_TRACKING_URI`, or else `./mlruns`."
    )
    figures: Literal["auto", "all", "none"] = Field(
        "auto", description="Which runs get figures of their own. `auto` is all of a few, and the leaders of many."
    )


class Options(Component):
    """What all the jobs of one command share."""

    name: str = Field(
        "bootfold",
        min_length=1,
        coerce_numbers_to_str=True,
        description="The MLflow experiment. A file's default is its stem.",
    )
    tracking: Tracking | None = Field(
        None, description="`none`, a URI, or a mapping. The command logs by default; `bootfold.run` only if asked."
    )
    output: Literal["table", "json"] = Field(
        "table", description="`json` prints a line a candidate, with `run_id`, `params`, `metrics` and `notes`."
    )
    resume: bool = Field(False, description="Skip the jobs that the store already holds as finished.")
