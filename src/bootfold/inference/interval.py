"""What a user asks of an interval."""

from typing import Literal, get_args

from pydantic import Field, field_validator

from bootfold.core.component import Component

StatisticMethod = Literal["bca", "percentile", "basic", "normal", "studentized"]
CostMethod = Literal["covariance", "naive", "corrected_t", "nested_cv"]
STATISTIC_METHODS: tuple[str, ...] = get_args(StatisticMethod)
COST_METHODS: tuple[str, ...] = get_args(CostMethod)


class Interval(Component):
    """The interval that every cost or statistic gets."""

    method: Literal[StatisticMethod, CostMethod] | None = Field(
        None, description="How the interval is built. By default `covariance` for a cost and `bca` for a bootstrap."
    )
    level: float = Field(0.95, gt=0, lt=1, description="The confidence level, as 0.95 or 95%.")
    side: Literal["both", "lower", "upper"] = Field(
        "both", description="`lower` gives a lower bound and leaves the top open; `upper` the reverse."
    )

    @field_validator("method", "side", mode="before")
    @classmethod
    def _any_case(cls, word: object) -> object:
        return word.casefold().replace("-", "_") if isinstance(word, str) else word

    @property
    def tails(self) -> tuple[float, float]:
        """The probabilities below the lower end and below the upper end; 0 or 1 at an open end."""
        miss = 1 - self.level
        return {"both": (miss / 2, 1 - miss / 2), "lower": (miss, 1.0), "upper": (0.0, self.level)}[self.side]
