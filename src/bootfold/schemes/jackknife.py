"""The jackknife: a statistic is recomputed without each row, or each group, in turn."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from bootfold.core.errors import BootfoldError, counted
from bootfold.numerics.units import Units
from bootfold.schemes.base import Population, Scheme
from bootfold.schemes.kfold import LeaveOneOut
from bootfold.schemes.plans import Partition


class Jackknife(Scheme):
    """The jackknife: each row, or each group, is left out in turn."""

    kind: Literal["jackknife"] = "jackknife"
    groups: str | None = Field(None, description="Leave out one level of this column at a time.")

    replicates: ClassVar[bool] = True

    @property
    def draws(self) -> bool:
        return False

    def units(self, population: Population) -> Units:
        groups = population.factor(self.groups)
        count = population.n if groups is None else len(groups.levels)
        if count < 2:
            noun = counted(count, "row") if groups is None else f"{counted(count, 'group')} of {self.groups}"
            raise BootfoldError(f"resampling is jackknife, but {population.name} has {noun}. It takes at least 2.")
        return Units(count, None if groups is None else groups.codes.astype(np.intp))

    def plan(self, population: Population) -> Partition:
        """For a cost, the jackknife is leave-one-out cross-validation."""
        self.units(population)
        return LeaveOneOut(groups=self.groups).plan(population)

    def phrase(self) -> str:
        return f"the delete-one-{self.groups} jackknife" if self.groups else "the jackknife"
