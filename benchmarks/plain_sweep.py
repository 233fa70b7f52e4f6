"""The sweep that a user would glue together from Hydra, scikit-learn and MLflow. benchmarks/sweep.py runs it."""

import hydra
import mlflow
import numpy as np
import pandas as pd
from omegaconf import OmegaConf
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures


@hydra.main(version_base="1.3")
def job(config):
    table = pd.read_csv(config.table)
    model = make_pipeline(PolynomialFeatures(config.degree, include_bias=False), LinearRegression())
    folds = PredefinedSplit(table[f"fold{config.seed}"])
    predictions = cross_val_predict(model, table[["x"]].to_numpy(), table["y"].to_numpy(), cv=folds)
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.set_experiment("sweep")
    with mlflow.start_run():
        mlflow.log_params(dict(config))
        mlflow.log_metrics({"rmse": float(np.sqrt(np.mean((table["y"] - predictions) ** 2)))})
        mlflow.log_text(OmegaConf.to_yaml(config), "config.yaml")


if __name__ == "__main__":
    job()
