"""Writes runs straight into MLflow's SQLite tables.

MLflow's client takes seconds to load and four transactions a run. This leaves the same rows in one transaction, so
a job is in the store whole or not at all.
"""

import math
import sqlite3
import sys
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from bootfold.tracking.entities import ROOT, NewRun
from bootfold.tracking.store import INPUT_CONTEXT

# Each table's columns, in the order that rows are given below.
_COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name user_id status start_time end_time artifact_uri experiment_id "
    "lifecycle_stage source_type source_name entry_point_name source_version deleted_time",
    "params": "key value run_uuid",
    "tags": "key value run_uuid",
    "metrics": "key value is_nan timestamp step run_uuid",
    "latest_metrics": "key value is_nan timestamp step run_uuid",
    "datasets": "dataset_uuid experiment_id name digest dataset_source_type dataset_source dataset_profile "
    "dataset_schema",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
    "input_tags": "input_uuid name value",
}


def exist(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiment_tags'").fetchone())


def are_known(db: sqlite3.Connection) -> bool:
    """False once a later MLflow has changed one of the tables: then only its client may write."""
    return all(
        {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])} == set(columns.split())
        for table, columns in _COLUMNS.items()
    )


def insert_experiment(db: sqlite3.Connection, name: str, artifact_root: str) -> str:
    """The new experiment's id, or that of the one that another process has just made."""
    if found := db.execute("SELECT experiment_id FROM experiments WHERE name = ?", [name]).fetchone():
        return str(found[0])
    now = time.time_ns() // 1_000_000
    _insert(db, "experiments", [(None, name, artifact_root, "active", now, now, "default")])
    (experiment_id,) = db.execute("SELECT last_insert_rowid()").fetchone()
    _insert(db, "experiment_tags", [(ROOT, artifact_root, experiment_id)])
    return str(experiment_id)


def insert_run(db: sqlite3.Connection, experiment_id: str, run_id: str, run: NewRun, artifact_uri: str) -> None:
    info = (run_id, run.name, run.tags["mlflow.user"], run.status, run.time, run.time, artifact_uri, experiment_id)
    _insert(db, "runs", [(*info, "active", "UNKNOWN", "", "", "", None)])
    _insert(db, "params", ((*param, run_id) for param in run.params.items()))
    _insert(db, "tags", ((*tag, run_id) for tag in {**run.tags, "mlflow.runName": run.name}.items()))
    metrics = [(key, _finite(value), math.isnan(value), run.time, 0, run_id) for key, value in run.metrics.items()]
    _insert(db, "metrics", metrics)
    _insert(db, "latest_metrics", metrics)
    if run.dataset:
        query = "SELECT dataset_uuid FROM datasets WHERE experiment_id = ? AND name = ? AND digest = ?"
        found = db.execute(query, [experiment_id, run.dataset.name, run.dataset.digest]).fetchone()
        dataset_id, input_id = found[0] if found else uuid.uuid4().hex, uuid.uuid4().hex
        if not found:
            _insert(db, "datasets", [(dataset_id, experiment_id, *run.dataset, None)])
        _insert(db, "inputs", [(input_id, "DATASET", dataset_id, "RUN", run_id, 0)])
        _insert(db, "input_tags", [(input_id, *INPUT_CONTEXT)])


def follow_move(db: sqlite3.Connection, artifact_root: str) -> None:
    """MLflow keeps artifacts' places as absolute paths. Point them to where the folder is now."""
    query = "SELECT DISTINCT value FROM experiment_tags WHERE key = ? AND value != ?"
    for (old_root,) in db.execute(query, [ROOT, artifact_root]).fetchall():
        roots = {"tag": ROOT, "old": old_root, "new": artifact_root}
        for table, column in [("experiments", "artifact_location"), ("runs", "artifact_uri")]:
            db.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE instr({column} || '/', :old || '/') = 1",
                roots,
            )
        db.execute("UPDATE experiment_tags SET value = :new WHERE key = :tag AND value = :old", roots)


def _insert(db: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    columns = _COLUMNS[table].split()
    db.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", rows)


def _finite(value: float) -> float:
    """As MLflow stores it: SQL has neither NaN nor infinity."""
    return 0.0 if math.isnan(value) else max(-sys.float_info.max, min(value, sys.float_info.max))
