"""Fresh training sets from a declared truth, in place of resamples."""

from typing import Literal

from pydantic import Field

from bootfold.core import limits
from bootfold.schemes.base import Scheme


class Simulation(Scheme):
    """Draw many training sets from `dataset.simulate`, and score each fit against the truth."""

    kind: Literal["simulation"] = "simulation"
    times: int = Field(200, ge=2, le=limits.REPEATS, description="The number of training sets.")
    test: int = Field(
        5000, ge=10, le=limits.REPLICATES, description="The number of points at which every fit is scored."
    )

    def phrase(self) -> str:
        return f"simulation of {self.times:,} training sets, each scored at the same {self.test:,} new points"
