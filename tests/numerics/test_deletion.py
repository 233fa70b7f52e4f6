"""The certified leave-one-out fits, against statsmodels' refits."""

import numpy as np
import pytest
import statsmodels.api as sm

from bootfold.core.workers import Workers
from bootfold.numerics.deletion import Deletions
from bootfold.numerics.families import family_named
from bootfold.numerics.newton import Likelihood

N = 20_000
RESPONSES = {
    ("binomial", "logit", None): lambda draw, eta: draw.random(N) < 1 / (1 + np.exp(-eta)),
    ("poisson", "log", None): lambda draw, eta: draw.poisson(np.exp(eta)),
    ("gamma", "log", None): lambda draw, eta: draw.gamma(3, np.exp(eta) / 3),
    ("negative_binomial", "log", 2.0): lambda draw, eta: draw.negative_binomial(2, 2 / (2 + np.exp(eta))),
}


@pytest.mark.parametrize("kind", RESPONSES, ids=lambda kind: kind[0])
def test_certified_rows_match_refits_and_are_nearly_all(kind):
    draw, family = np.random.default_rng(0), family_named(*kind)
    x = np.column_stack([np.ones(N), draw.normal(size=N), draw.standard_t(3, size=N)])
    y = RESPONSES[kind](draw, x @ [0.2, 0.6, 0.01]).astype(float)
    columns = np.linalg.qr(x)[0].T.copy()
    likelihood = Likelihood(family, columns, y, np.ones(N), np.zeros(N), 1e-7, Workers())
    fit = likelihood.maximum()
    deletions = Deletions(likelihood, fit)
    fits, certified = deletions.approximate()
    assert 0.98 < certified.mean() < 1
    moved = np.abs(np.einsum("ij,ji->i", fits - fit, columns))
    for row in np.flatnonzero(certified)[np.argsort(-moved[certified])[[0, 1, 2, 500]]]:
        others = np.arange(N) != row
        refit = sm.GLM(y[others], columns.T[others], family.statsmodels).fit(fit, tol_criterion="params", tol=1e-11)
        assert fits[row] @ columns[:, row] == pytest.approx(refit.params @ columns[:, row], abs=1e-8)
        assert moved[row] > 1e-5
