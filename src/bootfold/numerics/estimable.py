"""The coefficients of a resample that may have lost rank, or whose responses may be separated."""

from dataclasses import replace

import numpy as np

from bootfold.core.columns import Floats, Mask, Rows
from bootfold.numerics.families import family_named
from bootfold.numerics.newton import Likelihood

_NEGLIGIBLE = 1e-7
_AT_EDGE = 1e-4  # of a fitted mean from a response of 0 or 1, once the steps have stalled


def on_rows(likelihood: Likelihood, rows: Rows) -> Likelihood:
    columns, y, weights, offset = likelihood.columns, likelihood.y, likelihood.weights, likelihood.offset
    return replace(likelihood, columns=columns[:, rows], y=y[rows], weights=weights[rows], offset=offset[rows])


def estimable_fit(likelihood: Likelihood, start: Floats, mixtures: Floats) -> Floats:
    """The maximum-likelihood fit times `mixtures`, with NaN for each coefficient that the rows don't determine.

    Dropping an aliased column instead would change what the others mean: without its baseline level, a factor's
    contrasts would be measured from another. Under separation, the coefficients that diverge are infinite, and the
    others come from the rows that are not predicted perfectly.
    """
    likelihood = on_rows(likelihood, likelihood.weights > 0)
    scales, span, null = _directions(likelihood)
    if not len(scales):
        return np.full(mixtures.shape[1], np.nan)
    whitening = span / scales[:, np.newaxis]
    own = replace(likelihood, columns=whitening @ likelihood.columns)
    if likelihood.family == family_named("gaussian"):
        values = own.columns @ (own.weights * (own.y - own.offset)) @ whitening @ mixtures
    else:
        fits, converged = own.maxima(own.weights[np.newaxis], (span @ start * scales)[np.newaxis])
        fit = fits[0] @ whitening
        values = fit @ mixtures if converged[0] else _in_the_limit(likelihood, fit, start, mixtures)
        if np.isnan(values).all() and (afresh := own.maximum()) is not None:
            values = afresh @ whitening @ mixtures
    return np.where(_reached_by(null, mixtures), np.nan, values)


def _in_the_limit(likelihood: Likelihood, stalled: Floats, start: Floats, mixtures: Floats) -> Floats:
    family, y = likelihood.family, likelihood.y
    bounded = not family.has_dispersion and not family.eta_has_units
    at_bound = bounded & ((y == 0) | ((y == 1) & (family.name == "binomial")))
    at_edge = at_bound & (np.abs(y - family.mean(likelihood.eta(stalled))) < _AT_EDGE)
    free = _directions(on_rows(likelihood, ~at_edge))[2]
    separated = at_edge & _reached_by(free, likelihood.columns)
    if not separated.any():
        return np.full(mixtures.shape[1], np.nan)
    values = estimable_fit(on_rows(likelihood, ~separated), start, mixtures)
    return np.where(_reached_by(free, mixtures), np.copysign(np.inf, stalled @ free.T @ free @ mixtures), values)


def _directions(likelihood: Likelihood) -> tuple[Floats, Floats, Floats]:
    """The singular values of the weighted columns, their directions, and the directions that no row has."""
    weighted = (likelihood.columns * np.sqrt(likelihood.weights)).T
    padded = np.vstack([weighted, np.zeros((weighted.shape[1],) * 2)])
    _, scales, directions = np.linalg.svd(np.linalg.qr(padded, mode="r"))
    rank = int((scales > _NEGLIGIBLE * scales[0]).sum())
    return scales[:rank], directions[:rank], directions[rank:]


def _reached_by(directions: Floats, vectors: Floats) -> Mask:
    """Which columns of `vectors` have a part along these directions."""
    return np.linalg.norm(directions @ vectors, axis=0) > _NEGLIGIBLE * np.linalg.norm(vectors, axis=0)
