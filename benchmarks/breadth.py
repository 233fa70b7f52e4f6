"""Less common work on costs, at three sizes, beside what a user would write instead."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bootfold
from benchmarks.harness import Case, Race
from benchmarks.tables import predictors_and_response
from benchmarks.validation import first_cost, folds_of, mse, unpenalised_logistic, within


def least_squares_loop(design_for, y, folds):
    """`design_for` makes the matrix of all rows from the training rows."""
    yhat = np.empty(len(y))
    for fold in np.unique(folds):
        train = folds != fold
        x = design_for(train)
        yhat[~train] = x[~train] @ np.linalg.lstsq(x[train], y[train])[0]
    return mse(y, yhat)


def with_intercept(x):
    return np.column_stack([np.ones(len(x)), x])


def all_costs(**experiment):
    return bootfold.run(**experiment).table[experiment["cost"]].to_numpy()


def splines(resampling, n, generator):
    made = predictors_and_response(generator, n, 1)
    experiment = {"dataset": made.frame, "formula": "y ~ bs(x0, df = 6)", "cost": "mse", "resampling": resampling}
    x, folds = made.x[:, 0], folds_of(**experiment)

    def basis(train):
        knots = np.quantile(x[train], [0] * 4 + [0.25, 0.5, 0.75] + [1] * 4)
        return BSpline(knots, np.eye(7), 3)(x)

    return Race(partial(first_cost, **experiment), partial(least_squares_loop, basis, made.y, folds), within(1e-7))


def wide_factor(n, generator):
    made, codes = predictors_and_response(generator, n, 2), generator.permutation(n) % min(n // 20, 300)
    experiment = {"dataset": made.frame.assign(g=pd.Categorical(codes)), "formula": "y ~ x0 + x1 + g", "cost": "mse"}
    x, folds = np.column_stack([made.x, np.eye(codes.max() + 1)[codes]]), folds_of(**experiment)
    theirs = partial(least_squares_loop, lambda train: x, made.y, folds)
    return Race(partial(first_cost, **experiment), theirs, within(1e-7))


def many_candidates(n, generator):
    made = predictors_and_response(generator, n, 50)
    formulas = [f"y ~ x{number} + x{number // 2 + 25 * (number < 25)}" for number in range(25)]
    formulas += [f"y ~ x{number}" for number in range(25, 50)]
    experiment = {"dataset": made.frame, "formula": formulas, "cost": "mse"}
    folds = folds_of(**experiment)
    matrices = [with_intercept(made.frame[formula[4:].split(" + ")].to_numpy()) for formula in formulas]
    return Race(
        partial(all_costs, **experiment),
        lambda: [least_squares_loop(lambda train, x=x: x, made.y, folds) for x in matrices],
        within(1e-7),
    )


def grouped_and_repeated(n, generator):
    made = predictors_and_response(generator, n, 10)
    scheme = {"kind": "kfold", "groups": "g", "repeats": 10}
    frame = made.frame.assign(g=generator.integers(n // 10, size=n))
    experiment = {"dataset": frame, "formula": "y ~ . - g", "cost": "mse", "resampling": scheme}
    x, repeats = with_intercept(made.x), folds_of(**experiment).reshape(10, n)
    return Race(
        partial(first_cost, **experiment),
        lambda: np.mean([least_squares_loop(lambda train: x, made.y, folds) for folds in repeats]),
        within(1e-7),
    )


def adjusted(n, generator):
    made = predictors_and_response(generator, n, 10)
    experiment = {
        "dataset": made.frame,
        "formula": "y ~ .",
        "cost": "mse",
        "resampling": {"kind": "kfold", "adjusted": True},
    }
    x, y, folds = with_intercept(made.x), made.y, folds_of(**experiment)

    def theirs():
        total = mse(y, x @ np.linalg.lstsq(x, y)[0])
        for held in (folds == fold for fold in range(1, 11)):
            yhat = x @ np.linalg.lstsq(x[~held], y[~held])[0]
            total += held.mean() * (mse(y[held], yhat[held]) - mse(y, yhat))
        return total

    return Race(lambda: bootfold.run(**experiment).table.mse_adjusted[0], theirs, within(1e-7))


def auc(n, generator):
    made = predictors_and_response(generator, n, 10, binary=True)
    experiment = {"dataset": made.frame, "formula": "y ~ .", "model": "logistic", "cost": "auc"}
    folds = PredefinedSplit(folds_of(**experiment))
    predict = partial(cross_val_predict, unpenalised_logistic(), made.x, made.y, cv=folds, method="predict_proba")
    return Race(partial(first_cost, **experiment), lambda: roc_auc_score(made.y, predict()[:, 1]), within(1e-3))


def along_a_path(kind, option, estimator, values, n, generator):
    made = predictors_and_response(generator, n, 4)
    experiment = {"dataset": made.frame, "formula": "y ~ .", "model": kind, "cost": "mse"}
    folds = PredefinedSplit(folds_of(**experiment))
    pipelines = [make_pipeline(StandardScaler(), estimator(**{option: value})) for value in values]
    return Race(
        partial(all_costs, **experiment, compare={f"model.{option}": values}),
        lambda: [mse(made.y, cross_val_predict(pipeline, made.x, made.y, cv=folds)) for pipeline in pipelines],
        within(1e-7),
    )


def discriminant_loocv(n, generator):
    made = predictors_and_response(generator, n, 5, binary=True)
    ours = partial(first_cost, dataset=made.frame, formula="y ~ .", model="lda", resampling="loocv", cost="mse")
    predict = partial(
        cross_val_predict, LinearDiscriminantAnalysis(), made.x, made.y, cv=LeaveOneOut(), method="predict_proba"
    )
    return Race(ours, lambda: mse(made.y, predict()[:, 1]), within(1e-2))


def nested_selection(n, generator):
    made, alphas = predictors_and_response(generator, n, 10), [0.1, 1, 10, 100, 1000]
    experiment = {"dataset": made.frame, "formula": "y ~ .", "model": "ridge", "cost": "mse"}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": alphas}, scoring="neg_mean_squared_error", cv=10
    )
    folds = PredefinedSplit(folds_of(**experiment))
    return Race(
        lambda: bootfold.run(**experiment, compare={"model.alpha": alphas}, select="nested").table.mse_nested.max(),
        lambda: mse(made.y, cross_val_predict(search, made.x, made.y, cv=folds)),
        within(0.05),
    )


def simulation(n, generator):
    truth = {"n": n, "columns": {"x": "uniform(-2, 2)"}, "mean": "sin(2 * x)"}
    experiment = {"dataset": {"simulate": truth}, "formula": "y ~ poly(x, ${degree})", "compare": {"degree": "1..5"}}

    def theirs():
        test, errors = generator.uniform(-2, 2, 5000), np.empty((200, 5))
        for row in errors:
            x = generator.uniform(-2, 2, n)
            y = generator.normal(np.sin(2 * x))
            for degree in range(1, 6):
                fit = LinearRegression().fit(np.vander(x, degree + 1)[:, :-1], y)
                row[degree - 1] = 1 + mse(np.sin(2 * test), fit.predict(np.vander(test, degree + 1)[:, :-1]))
        return errors.mean(axis=0)

    return Race(partial(all_costs, **experiment, resampling="simulation", cost="mse"), theirs, within(0.05))


LOOP = "a NumPy loop"
WORK = [
    ("10-fold, B-spline", LOOP, partial(splines, "kfold"), 2000),
    ("LOOCV, B-spline", LOOP, partial(splines, "loocv"), 50),
    ("10-fold, a factor of up to 300 levels", LOOP, wide_factor, 500),
    ("10-fold, 50 candidates", LOOP, many_candidates, 1000),
    ("10-fold, grouped, 10 repeats", LOOP, grouped_and_repeated, 1000),
    ("10-fold, adjusted", LOOP, adjusted, 2000),
    ("10-fold, logistic, AUC", "scikit-learn", auc, 2000),
    (
        "10-fold, kNN, 8 values of k",
        "scikit-learn",
        partial(along_a_path, "knn", "n_neighbors", KNeighborsRegressor, [*range(1, 24, 3)]),
        300,
    ),
    (
        "10-fold, ridge, 20 penalties",
        "scikit-learn",
        partial(along_a_path, "ridge", "alpha", Ridge, [2.0**power for power in range(20)]),
        1000,
    ),
    ("LOOCV, LDA", "scikit-learn", discriminant_loocv, 40),
    ("Nested selection, 5 penalties", "scikit-learn `GridSearchCV`", nested_selection, 500),
    ("Simulation, 5 degrees x 200 draws", "a scikit-learn loop", simulation, 100),
]
CASES = [
    Case(f"{name}, {least * times:,} rows", peer, 1, partial(prepare, least * times))
    for name, peer, prepare, least in WORK
    for times in (1, 10, 100)
]
