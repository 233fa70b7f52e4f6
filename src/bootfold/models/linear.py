"""Least squares: statsmodels for the plain fit; leverages and downdated cross-products for the shortcuts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from bootfold.core.columns import Floats, Ints, Mask
from bootfold.core.errors import BootfoldError, counted
from bootfold.core.workers import Workers
from bootfold.language.design import Design
from bootfold.language.invariance import Dependence
from bootfold.models.base import Fit, Model, Predicts, Sample, Shortcut
from bootfold.models.quiet import convergence_failures
from bootfold.numerics.basis import Basis, basis_by_qr, chunks
from bootfold.numerics.families import Family, family_named
from bootfold.numerics.least_squares import LeastSquares
from bootfold.schemes.plans import Partition, Plan

_CELLS_A_BATCH = 4_000_000
_CHEAP_BY_COUNTS = 200_000  # rows times squared columns, under which a split costs less than a Python call


class Parametric(Model):
    """A model with one linear predictor, fitted by maximum likelihood."""

    depends_on: ClassVar[Dependence] = "span"

    def check(self, sample: Sample, fewest_training_rows: int) -> None:
        if sample.design.width == 0:
            raise BootfoldError("formula has neither predictors nor an intercept. For a baseline, write y ~ 1.")
        check_enough_rows(sample, fewest_training_rows)

    def by_statsmodels(self, sample: Sample, columns: Floats) -> Any:
        """statsmodels' results for the sample on these columns."""
        raise NotImplementedError

    def coefficient_table(self, sample: Sample) -> pd.DataFrame:
        basis = basis_by_qr(sample.design, sample.weights)
        with convergence_failures(), np.errstate(all="ignore"):
            results = self.by_statsmodels(sample, basis.of(sample.design).T)
            mixtures = basis.coefficients(np.eye(basis.rank)).T[basis.kept]
            if results is None or not basis.rank:
                return pd.DataFrame({"term": sample.design.names})
            tests = results.t_test(mixtures)
        columns = {"estimate": tests.effect, "std_error": tests.sd, "statistic": tests.tvalue, "p_value": tests.pvalue}
        table = pd.DataFrame({name: np.ravel(values) for name, values in columns.items()}, index=basis.kept)
        table = table.reindex(range(sample.design.width))
        table.insert(0, "term", sample.design.names)
        return table


def check_enough_rows(sample: Sample, fewest_training_rows: int) -> None:
    design = sample.design
    if design.width > fewest_training_rows and (
        design.width > 2 * design.n or basis_by_qr(design, sample.weights).rank > fewest_training_rows
    ):
        raise BootfoldError(
            f"formula has {counted(design.width, 'coefficient')}, but a split trains on only "
            f"{counted(fewest_training_rows, 'row')}. Use fewer terms, more training rows, or model: ridge or lasso."
        )


def linear_predictor(basis: Basis, fit: Floats, level: float, design: Design) -> Floats:
    slopes, eta = fit @ basis.transform, np.empty(design.n)
    for rows in chunks(design.n, design.width):
        eta[rows] = slopes @ design.block(rows, basis.centres) + level
    return with_offset(eta, design)


def with_offset(values: Floats, design: Design, rows: Ints | slice = slice(None)) -> Floats:
    return values if design.offset is None else values + design.offset[rows]


def batches(numbers: Ints, cells_each: int) -> Iterator[Ints]:
    size = max(1, _CELLS_A_BATCH // max(cells_each, 1))
    return (numbers[start : start + size] for start in range(0, len(numbers), size))


class LinearModel(Parametric):
    """Linear regression by least squares."""

    kind: Literal["lm"] = "lm"

    @property
    def predicts(self) -> Predicts:
        return "numbers"

    def likelihood(self, classes: int) -> Family:
        return family_named("gaussian")

    def by_statsmodels(self, sample: Sample, columns: Floats) -> Any:
        from statsmodels.regression.linear_model import WLS

        weights = np.ones(sample.design.n) if sample.weights is None else sample.weights
        used = weights > 0
        return WLS(_less_offset(sample)[used], columns[used], weights[used], hasconst=False).fit(method="qr")

    def fit(self, sample: Sample) -> Fit:
        basis = basis_by_qr(sample.design, sample.weights)
        fit = self.by_statsmodels(sample, basis.of(sample.design).T).params if basis.rank else np.zeros(0)
        return Fit(partial(linear_predictor, basis, fit, 0.0), coefficients=basis.rank)

    def fits(self, siblings: Sequence[Self], sample: Sample) -> list[Fit] | None:
        return [_full_fit(LeastSquares(sample.design, _less_offset(sample), sample.weights, Workers()))]

    def shortcuts(
        self, siblings: Sequence[Self], sample: Sample, plan: Plan, workers: Workers
    ) -> list[Shortcut] | None:
        return [_shortcut(sample, plan, workers)]

    def phrase(self) -> str:
        return "linear regression"


def _less_offset(sample: Sample) -> Floats:
    return sample.y if sample.design.offset is None else sample.y - sample.design.offset


def _full_fit(system: LeastSquares) -> Fit:
    return Fit(partial(linear_predictor, system.basis, system.fit, system.level), coefficients=system.basis.rank)


def _shortcut(sample: Sample, plan: Plan, workers: Workers) -> Shortcut:
    design, rows = sample.design, plan.predicted
    start = partial(LeastSquares, design, _less_offset(sample), sample.weights, workers)
    fit_of: Callable[[int], Floats]
    if isinstance(plan, Partition) and plan.leaves_one_out:
        system = start()
        fitted, each, keeps_rank = system.without_each_row()
        held_out, vouched = each[rows], keeps_rank[plan.row_of_each_split]

        def fit_of(number: int) -> Floats:
            row = plan.row_of_each_split[[number]]
            return system.fits_without_rows(row, each[row])[0]

    elif isinstance(plan, Partition) and pays_to_downdate(design):
        system, fits, vouched = _without_folds(start, plan, design.width)
        own_split = plan.labels.clip(0) + np.arange(plan.repeats)[:, np.newaxis] * plan.k
        fitted, predicted = system.predictions(fits, own_split)
        held_out, fit_of = predicted[plan.labels >= 0], fits.__getitem__
    else:
        system = start()
        solved = [system.with_counts(plan.counts(some)) for some in batches(np.arange(len(plan)), cells_of(design))]
        fits, vouched = map(np.concatenate, zip(*solved, strict=True))
        fitted = system.fit @ system.coordinates + system.level
        held_out, fit_of = by_own_fit(system.coordinates, fits, plan) + system.level, fits.__getitem__
    return Shortcut(
        with_offset(held_out, design, rows),
        vouched,
        _full_fit(system),
        with_offset(fitted, design),
        lambda number: with_offset(fit_of(number) @ system.coordinates + system.level, design),
    )


def _without_folds(
    start: Callable[[Ints | None], LeastSquares], plan: Partition, width: int
) -> tuple[LeastSquares, Floats, Mask]:
    """The first batch of folds shares its pass over the rows with the full fit. Usually it is the only one."""
    system, solved = None, []
    for labels in plan.labels:
        for folds in batches(np.arange(plan.k), (width + 1) ** 2):
            own = labels if len(folds) == plan.k else np.where(np.isin(labels, folds), labels - folds[0], -1)
            if system is None:
                system = start(own)
                fits, vouched = system.without_folds()
            else:
                fits, vouched = system.without_folds(own)
            empty = len(folds) - len(fits)  # R's way of dealing can leave the last folds without rows
            solved.append((np.vstack([fits, np.tile(system.fit, (empty, 1))]), np.append(vouched, [True] * empty)))
    assert system is not None
    return system, np.concatenate([fits for fits, _ in solved]), np.concatenate([ok for _, ok in solved]).astype(bool)


def pays_to_downdate(design: Design) -> bool:
    return design.n * (design.width**2 + 30) > _CHEAP_BY_COUNTS


def cells_of(design: Design) -> int:
    """What one split of a batch holds in memory."""
    return design.n + 4 * design.width**2


def by_own_fit(coordinates: Floats, fits: Floats, plan: Plan) -> Floats:
    """Each held-out row times the fit of its split."""
    rows, _, splits = plan.layout
    if len(fits) <= len(coordinates):
        return (fits @ coordinates)[splits, rows]
    values = np.empty(len(rows))
    for slots in chunks(len(rows), len(coordinates)):
        values[slots] = np.einsum("ij,ji->i", fits[splits[slots]], coordinates[:, rows[slots]])
    return values
