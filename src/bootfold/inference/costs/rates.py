"""Costs that count or rank predicted classes. Under `cbind`, a row's one vote is split by its proportion."""

import math
from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from bootfold.core.columns import Floats, Mask
from bootfold.core.errors import BootfoldError
from bootfold.inference.costs.base import Cost, Linear, MeanLoss, linear_mean, weighted_mean
from bootfold.inference.evidence import Predictions, Scoring

_EVEN_ODDS = 0.5
_TIED = 1e-12


class _Rate(Cost):
    @property
    def continuous(self) -> bool:
        return False

    def bounds(self, scoring: Scoring) -> tuple[float, float]:
        return 0.0, 1.0

    def check(self, scoring: Scoring) -> None:
        self._needs_classes(scoring)


class _Thresholded(_Rate):
    threshold: float = Field(
        _EVEN_ODDS, ge=0, le=1, description="For two classes, class 1 is predicted where its probability is above this."
    )

    def check(self, scoring: Scoring) -> None:
        super().check(scoring)
        if len(scoring.classes) > 2 and self.threshold != _EVEN_ODDS:
            raise BootfoldError(
                f"cost.threshold is {self.threshold}, but {scoring.response} has {len(scoring.classes)} classes, "
                "of which the most probable is predicted. Drop the threshold, which applies to two classes."
            )

    def _predicted(self, predictions: Predictions) -> Iterator[Mask]:
        """Where each class of `_memberships` is predicted."""
        if predictions.yhat.ndim == 1:
            yield predictions.yhat > self.threshold
        else:
            likeliest = predictions.yhat.argmax(axis=1)
            yield from (likeliest == position for position in range(predictions.yhat.shape[1]))


class _OverClasses(_Rate):
    """A cost of class 1 against class 0; for more classes, the mean over each against the rest."""

    maximised: ClassVar[bool] = True

    def _by_class(self, predictions: Predictions) -> Iterator[Linear]:
        raise NotImplementedError

    def score(self, predictions: Predictions, scoring: Scoring) -> float:
        with np.errstate(all="ignore"):
            return self.linearised(predictions, scoring).value

    def linearised(self, predictions: Predictions, scoring: Scoring) -> Linear:
        defined = [part for part in self._by_class(predictions) if not math.isnan(part.value)]
        if not defined or np.isnan(predictions.yhat).any():
            return Linear(math.nan, np.zeros(len(predictions.y)))
        values, influences = zip(*defined, strict=True)
        return Linear(sum(values) / len(defined), sum(influences[1:], influences[0]) / len(defined))


def _memberships(predictions: Predictions) -> Iterator[Floats]:
    """How far each row belongs to class 1, or to each of more than two classes."""
    if predictions.yhat.ndim == 1:
        yield predictions.y
    else:
        yield from ((predictions.y == position) * 1.0 for position in range(predictions.yhat.shape[1]))


def _votes(membership: Floats, predictions: Predictions) -> Floats:
    return membership if predictions.weights is None else membership * predictions.weights


def _positive_share(predictions: Predictions) -> float:
    """With more than two classes, every row is a positive of one of them."""
    return weighted_mean(predictions.y, predictions.weights) if predictions.yhat.ndim == 1 else 1.0


class ErrorRate(_Thresholded, MeanLoss):
    """The share of rows whose predicted class is wrong."""

    kind: Literal["error_rate"] = "error_rate"
    default_title: ClassVar[str] = "error rate"

    def losses(self, predictions: Predictions, scoring: Scoring) -> Floats:
        y, yhat = predictions.y, predictions.yhat
        wrong = np.abs(y - (yhat > self.threshold)) if yhat.ndim == 1 else (y != yhat.argmax(axis=1)) * 1.0
        return np.full(len(y), np.nan) if np.isnan(yhat).any() else wrong


class Sensitivity(_Thresholded, _OverClasses):
    """The share of class 1 that is predicted as class 1; for more classes, the mean over each against the rest."""

    kind: Literal["sensitivity"] = "sensitivity"
    default_title: ClassVar[str] = "sensitivity"

    def _by_class(self, predictions: Predictions) -> Iterator[Linear]:
        for membership, predicted in zip(_memberships(predictions), self._predicted(predictions), strict=True):
            yield linear_mean(predicted.astype(np.float64), _votes(membership, predictions))

    def deciding_share(self, predictions: Predictions, scoring: Scoring) -> float:
        return _positive_share(predictions)


class Specificity(_Thresholded, _OverClasses):
    """The share of class 0 that is predicted as class 0; for more classes, the mean over each against the rest."""

    kind: Literal["specificity"] = "specificity"
    default_title: ClassVar[str] = "specificity"

    def _by_class(self, predictions: Predictions) -> Iterator[Linear]:
        for membership, predicted in zip(_memberships(predictions), self._predicted(predictions), strict=True):
            yield linear_mean((~predicted).astype(np.float64), _votes(1 - membership, predictions))

    def deciding_share(self, predictions: Predictions, scoring: Scoring) -> float:
        return 1 - _positive_share(predictions) or 1.0


class AreaUnderCurve(_OverClasses):
    """The area under the ROC curve, ties counting half; for more classes, the mean over each against the rest."""

    kind: Literal["auc"] = "auc"
    default_title: ClassVar[str] = "AUC"

    def _by_class(self, predictions: Predictions) -> Iterator[Linear]:
        for membership, scores in zip(_memberships(predictions), np.atleast_2d(predictions.yhat.T), strict=True):
            yield _area(scores, _votes(membership, predictions), _votes(1 - membership, predictions))

    def deciding_share(self, predictions: Predictions, scoring: Scoring) -> float:
        share = _positive_share(predictions)
        return min(share, 1 - share) or 1.0


def _area(scores: Floats, positives: Floats, negatives: Floats) -> Linear:
    """The chance that a positive outranks a negative, with DeLong's influence values, from one sort."""
    if not (positives.any() and negatives.any()):
        return Linear(math.nan, scores)
    order = np.argsort(scores)
    ordered, positives, negatives = scores.take(order), positives.take(order), negatives.take(order)
    # Rows with equal predictors tie, whatever rounding has done to their last digits.
    starts = np.flatnonzero(np.append(True, np.diff(ordered) > _TIED * np.abs(ordered * (1 - ordered))[1:]))

    def votes_below(votes: Floats) -> Floats:
        if len(starts) == len(votes):
            return np.cumsum(votes) - votes / 2
        tied = np.add.reduceat(votes, starts)
        return np.repeat(np.cumsum(tied) - tied / 2, np.diff(starts, append=len(votes)))

    positive, negative, beaten = float(positives.sum()), float(negatives.sum()), votes_below(negatives)
    area = min(float(np.dot(positives, beaten)) / (positive * negative), 1.0)
    beaten -= area * negative
    beaten *= positives
    beaten += negatives * ((1 - area) * positive - votes_below(positives))
    ordered[order] = beaten * (len(scores) / (positive * negative))
    return Linear(area, ordered)
