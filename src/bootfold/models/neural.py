"""A neural network."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

from pydantic import Field

from bootfold.models.base import Fit, Sample
from bootfold.models.estimators import Adapter
from bootfold.models.scaling import STANDARDIZE


class Perceptron(Adapter):
    """A multilayer perceptron. Takes the options of scikit-learn's `MLPRegressor` or `MLPClassifier`."""

    kind: Literal["mlp"] = "mlp"
    standardize: bool = Field(True, description=f"{STANDARDIZE} A numeric response is scaled too.")

    regressor: ClassVar[str | None] = "sklearn.neural_network.MLPRegressor"
    classifier: ClassVar[str | None] = "sklearn.neural_network.MLPClassifier"
    defaults: ClassVar[dict[str, Any]] = {"max_iter": 1000}
    title: ClassVar[str] = "a neural network"

    def fit(self, sample: Sample) -> Fit:
        if sample.classes or not self.standardize:
            return super().fit(sample)
        # The optimiser's steps are of a fixed size, so it never reaches a response in the thousands.
        centre, spread = sample.y.mean(), sample.y.std() or 1.0
        fit = super().fit(replace(sample, y=(sample.y - centre) / spread))
        return replace(fit, predict=lambda design: fit.predict(design) * spread + centre)
