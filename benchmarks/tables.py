"""Fresh tables for the benchmarks: correlated predictors on unequal scales."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Made:
    frame: pd.DataFrame  # for bootfold
    x: np.ndarray  # a ready matrix, for the peer
    y: np.ndarray


def predictors_and_response(generator: np.random.Generator, n: int, p: int, binary: bool = False) -> Made:
    x = generator.normal(size=(n, p))
    x += generator.normal(size=(n, 1))
    signal = x @ generator.normal(size=p) / np.sqrt(2 * p)
    y = (generator.logistic(size=n) < signal) * 1.0 if binary else signal + generator.normal(size=n)
    x += generator.normal(size=p)
    x *= 10 ** generator.uniform(-1, 2, p)
    return Made(pd.DataFrame(x).add_prefix("x").assign(y=y), x, y)
