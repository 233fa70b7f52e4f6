# Log to MLFLOW_TRACKING_URI, or else to ./mlruns.
{}
