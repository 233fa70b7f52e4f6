"""Cross-validation beside the fastest peers. Where folds are random, the peer is given bootfold's."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

import bootfold
from benchmarks.harness import Case, Race, peak_bytes
from benchmarks.tables import predictors_and_response

TITANIC = "survived ~ gender + age + class + fare + embarked"
TITANIC_FILE = Path(os.environ.get("BOOTFOLD_DATA", "."), "titanic_dalex.csv")


def first_cost(**experiment):
    return bootfold.run(**experiment).table[experiment["cost"]].iloc[0]


def folds_of(**experiment):
    return bootfold.run(**experiment).jobs[0].candidates[0].tables["predictions"].fold.to_numpy()


def within(tolerance):
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=tolerance, atol=0)


def mse(y, yhat):
    return np.mean((y - yhat) ** 2)


def unpenalised_logistic():
    return LogisticRegression(C=np.inf, solver="newton-cholesky")


def linear_loocv(generator):
    made = predictors_and_response(generator, 200_000, 20)
    ours = partial(first_cost, dataset=made.frame, formula="y ~ .", resampling="loocv", cost="mse")
    return Race(ours, lambda: -RidgeCV([1e-8]).fit(made.x, made.y).best_score_, within(1e-7))


def linear_loocv_by_press(generator):
    import statsmodels.api as sm

    made = predictors_and_response(generator, 200_000, 20)
    x = sm.add_constant(made.x)
    ours = partial(first_cost, dataset=made.frame, formula="y ~ .", resampling="loocv", cost="mse")
    return Race(ours, lambda: sm.OLS(made.y, x).fit().get_influence().ess_press / len(x), within(1e-7))


def linear_10_fold(generator):
    from cvmatrix import CVMatrix

    made = predictors_and_response(generator, 200_000, 50)
    experiment = {"dataset": made.frame, "formula": "y ~ .", "cost": "mse"}
    folds, x = folds_of(**experiment), np.column_stack([np.ones(len(made.y)), made.x])

    def theirs():
        products = CVMatrix(center_X=False, center_Y=False, scale_X=False, scale_Y=False, copy=False)
        products.fit(x, made.y[:, np.newaxis])
        yhat = np.empty(len(x))
        for fold in range(1, 11):
            held = np.flatnonzero(folds == fold)
            yhat[held] = x[held] @ np.linalg.solve(*products.training_XTX_XTY(held)[0])[:, 0]
        return mse(made.y, yhat)

    return Race(partial(first_cost, **experiment), theirs, within(1e-7))


def ten_million_rows(generator):
    """Agreement here also means that bootfold's peak memory is under the table's own size."""
    made = predictors_and_response(generator, 10_000_000, 20)
    ours = partial(first_cost, dataset=made.frame, formula="y ~ .", cost="mse")
    is_lean = peak_bytes(ours) < made.frame.memory_usage().sum()

    def theirs():
        return mse(made.y, LinearRegression().fit(made.x, made.y).predict(made.x))

    return Race(ours, theirs, lambda held_out, training: is_lean and 1 < held_out / training < 1.0001)


def small_table(generator):
    made = predictors_and_response(generator, 32, 2)
    ours = partial(first_cost, dataset=made.frame, formula="y ~ .", resampling="loocv", cost="mse")
    predict = partial(cross_val_predict, LinearRegression(), made.x, made.y, cv=LeaveOneOut())
    return Race(ours, lambda: mse(made.y, predict()), within(1e-7))


def titanic_passengers():
    columns = TITANIC.replace("~", "+").split(" + ")
    frame = pd.read_csv(TITANIC_FILE)[columns].dropna()
    return frame, partial(first_cost, dataset=frame, formula=TITANIC, model="logistic", resampling="loocv", cost="mse")


def titanic_loocv(generator):
    frame, ours = titanic_passengers()
    x = pd.get_dummies(frame.drop(columns="survived"), drop_first=True).to_numpy(float)
    y = (frame.survived == "yes").to_numpy(float)
    predict = partial(cross_val_predict, unpenalised_logistic(), x, y, cv=LeaveOneOut(), method="predict_proba")
    return Race(ours, lambda: mse(y, predict()[:, 1]), within(1e-3))


def titanic_loocv_in_r(generator):
    script = (
        f"d <- na.omit(read.csv(commandArgs(TRUE), stringsAsFactors = TRUE, na.strings = c('', 'NA'))"
        f"[all.vars({TITANIC})]); cat(format(boot::cv.glm(d, glm({TITANIC}, binomial, d))$delta[1], digits = 12))"
    )
    command = ["Rscript", "-e", script, str(TITANIC_FILE)]
    return Race(titanic_passengers()[1], lambda: float(subprocess.check_output(command)), within(1e-6))


def logistic_10_fold(generator):
    made = predictors_and_response(generator, 200_000, 50, binary=True)
    experiment = {"dataset": made.frame, "formula": "y ~ .", "model": "logistic", "cost": "mse"}
    folds = PredefinedSplit(folds_of(**experiment))
    predict = partial(cross_val_predict, unpenalised_logistic(), made.x, made.y, cv=folds, method="predict_proba")
    return Race(partial(first_cost, **experiment), lambda: mse(made.y, predict()[:, 1]), within(1e-4))


def logistic_loocv(generator):
    """The peer fits once, and refits only to check sampled and high-leverage rows."""
    made = predictors_and_response(generator, 200_000, 10, binary=True)

    def ours():
        return bootfold.run(dataset=made.frame, formula="y ~ .", model="logistic", resampling="loocv")

    def matches_refits(results, _):
        yhat = results.jobs[0].candidates[0].tables["predictions"].yhat
        leverages = (np.linalg.qr(made.x - made.x.mean(axis=0))[0] ** 2).sum(axis=1)
        exact = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13)
        rows = [*np.argsort(-leverages)[:5], *generator.integers(len(yhat), size=5)]
        refits = [
            exact.fit(np.delete(made.x, row, 0), np.delete(made.y, row)).predict_proba(made.x[[row]]) for row in rows
        ]
        return within(1e-7)(yhat[rows], np.vstack(refits)[:, 1])

    return Race(ours, lambda: unpenalised_logistic().fit(made.x, made.y), matches_refits)


def forest_10_fold(generator):
    made = predictors_and_response(generator, 3000, 10)
    experiment = {"dataset": made.frame, "formula": "y ~ .", "model": "random_forest", "cost": "mse"}
    forest, folds = RandomForestRegressor(max_features="sqrt", random_state=0), PredefinedSplit(folds_of(**experiment))
    predict = partial(cross_val_predict, forest, made.x, made.y, cv=folds, n_jobs=-1)
    return Race(partial(first_cost, **experiment), lambda: mse(made.y, predict()), within(1e-9))


CASES = [
    Case("LOOCV, lm, 200,000 x 20", "scikit-learn `RidgeCV`", 2, linear_loocv),
    Case("LOOCV, lm, 200,000 x 20", "statsmodels PRESS", 2, linear_loocv_by_press),
    Case("10-fold, lm, 200,000 x 50", "cvmatrix with solves", 2, linear_10_fold),
    Case("10-fold, lm, 10 million x 20, a 1,680 MB table", "one scikit-learn fit", 1, ten_million_rows),
    Case("LOOCV, lm, 32 x 2", "scikit-learn", 2, small_table),
    Case("10-fold, logistic, 200,000 x 50", "scikit-learn `newton-cholesky`", 8, logistic_10_fold),
    Case("Exact LOOCV, logistic, 200,000 x 10", "one scikit-learn fit", 1 / 20, logistic_loocv),
    Case("10-fold, random forest, 3,000 x 10", "scikit-learn on all cores", 0.9, forest_10_fold),
]
if TITANIC_FILE.exists():
    CASES.append(Case("Exact LOOCV, logistic, Titanic", "scikit-learn `newton-cholesky`", 100, titanic_loocv))
    if shutil.which("Rscript"):
        CASES.append(Case("Exact LOOCV, logistic, Titanic", "R `cv.glm`", 100, titanic_loocv_in_r))
