"""Leave-one-out fits of a GLM in time linear in the rows, with a proof of their accuracy.

In coordinates where the full fit's information is the identity, the fit without row i moves by the d that solves

    gradient - d - T[d, d] / 2 - remainder(d) - (row i's own score at d) = 0,

where T holds the third derivatives, summed over the rows once. Dropping the remainder leaves an equation that costs
nothing in n. The family bounds the remainder and the curvature near the fit, and so the distance to the exact answer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootfold.core.columns import Floats, Mask
from bootfold.numerics.chunking import chunks
from bootfold.numerics.families import SmoothFamily
from bootfold.numerics.newton import TOLERANCE, Likelihood
from bootfold.numerics.products import pair_products, weighted_products

_MOST_STEPS = 4


@dataclass(frozen=True)
class _Bounds:
    """What holds for every move no longer than `radius`."""

    radius: float
    least_information: float
    remainder: Floats  # the remainder's length is at most |d| d'Rd


class Deletions:
    def __init__(self, likelihood: Likelihood, fit: Floats) -> None:
        self.likelihood, self.fit = likelihood, fit
        family, y, weights = likelihood.family, likelihood.y, likelihood.weights
        self.eta = likelihood.eta(fit)
        self.curvatures = weights * family.curvature(self.eta, y)
        values, vectors = np.linalg.eigh(weighted_products(likelihood.columns, self.curvatures[np.newaxis])[0])
        self.whitening = (vectors / np.sqrt(values)).T
        self.rows = self.whitening @ likelihood.columns
        self.norms = np.sqrt(np.einsum("ij,ij->j", self.rows, self.rows))
        remaining = 1 - self.curvatures * self.norms**2
        self.keeps_rank: Mask = remaining > max(likelihood.least_eigenvalue, 1e-6)
        self.remaining = np.where(self.keeps_rank, remaining, 1)
        self.scores = weights * family.score(self.eta.copy(), y)

    def approximate(self) -> tuple[Floats, Mask]:
        """Each row's leave-one-out fit, and whether its prediction of that row is proven accurate."""
        moves = self.rows * (-self.scores / self.remaining)
        certified = np.zeros(len(self.eta), bool)
        rank = len(self.rows)
        # With few rows for the rank, third derivatives cost more than the exact steps that they would save.
        if isinstance(self.likelihood.family, SmoothFamily) and rank**2 < len(self.eta):
            with np.errstate(all="ignore"):
                bounds = self._bounds(self.likelihood.family, np.linalg.norm(moves, axis=0))
                self._third_derivatives, self._gradient  # noqa: B018  (once, before the threads need them)

            def refine(rows: slice) -> None:
                with np.errstate(all="ignore"):
                    certified[rows] = self._refine(moves[:, rows], rows, bounds)

            list(self.likelihood.threads.map(refine, chunks(len(self.eta), rank * rank // 2), "blocks of rows"))
        return self.fit + moves.T @ self.whitening, certified & self.keeps_rank

    def inverse_information(self, rows: np.ndarray) -> Floats:
        """Of the fit without each of `rows`, at the full fit."""
        pulls = self.rows[:, rows].T @ self.whitening * np.sqrt(self.curvatures / self.remaining)[rows, np.newaxis]
        return self.whitening.T @ self.whitening + pulls[:, :, np.newaxis] * pulls[:, np.newaxis, :]

    @cached_property
    def _gradient(self) -> Floats:
        return self.rows @ self.scores

    @cached_property
    def _third_derivatives(self) -> Floats:
        """Times a move's pair products, this gives T[d, d] / 2."""
        assert isinstance(self.likelihood.family, SmoothFamily)
        skews = self.curvatures * self.likelihood.family.relative_skew(self.eta)
        first, second = np.triu_indices(len(self.rows))

        def on(rows: slice) -> Floats:
            return (self.rows[:, rows] * skews[rows]) @ pair_products(self.rows[:, rows]).T

        sums = sum(self.likelihood.threads.map(on, chunks(len(self.eta), len(first)), "blocks of rows"))
        return sums * np.where(first == second, 0.5, 1.0)

    def _bounds(self, family: SmoothFamily, lengths: Floats) -> _Bounds:
        radius = min(2 * lengths.max(), 8 * np.quantile(lengths, 0.99))
        swings = radius * self.norms
        steepest = family.curvature(np.clip(family.peak, self.eta - swings, self.eta + swings), self.likelihood.y)
        weights = np.array([self.curvatures * np.exp(-swings), self.likelihood.weights * steepest * self.norms**2 / 6])
        flattest, remainder = weighted_products(self.rows, weights)
        return _Bounds(radius, np.linalg.eigvalsh(flattest)[0], remainder)

    def _refine(self, moves: Floats, rows: slice, bounds: _Bounds) -> Mask:
        """Improve the moves in place until they are certified or only the remainder stands in the way."""
        likelihood, own = self.likelihood, self.rows[:, rows]
        least = bounds.least_information - self.curvatures[rows] * self.norms[rows] ** 2
        for step in range(_MOST_STEPS):
            own_scores = likelihood.family.score(self.eta[rows] + np.einsum("ij,ij->j", own, moves), likelihood.y[rows])
            residuals = self._gradient[:, np.newaxis] - moves - self._third_derivatives @ pair_products(moves)
            residuals -= own * (likelihood.weights[rows] * own_scores)
            lengths, unsolved = np.linalg.norm(moves, axis=0), np.linalg.norm(residuals, axis=0)
            remainders = lengths * np.einsum("ij,ij->j", bounds.remainder @ moves, moves)
            errors = (unsolved + remainders) / least
            certified = (least > 0) & (lengths + errors <= bounds.radius) & (errors * self.norms[rows] < TOLERANCE)
            improvable = ~certified & (unsolved > remainders / 100) & (unsolved < lengths)
            if step == _MOST_STEPS - 1 or not improvable.any():
                break
            along = np.einsum("ij,ij->j", own, residuals) * self.curvatures[rows] / self.remaining[rows]
            moves += np.where(improvable, residuals + own * along, 0)
        return certified
