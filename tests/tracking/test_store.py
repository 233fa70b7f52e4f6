"""Finding, making and moving a store."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bootfold import BootfoldError
from bootfold.tracking.address import Address
from bootfold.tracking.entities import Input, NewRun
from bootfold.tracking.environment import server_environment
from bootfold.tracking.local import LocalStore, open_store
from bootfold.tracking.store import Store
from bootfold.tracking.stored import load
from bootfold.tracking.ui import serve

RUN = NewRun(
    "a name",
    1_700_000_000_000,
    "FINISHED",
    {"formula": "y ~ x"},
    {"small": 1.2e-12, "high": float("inf"), "low": float("-inf"), "undefined": float("nan")},
    {"mlflow.user": "someone", "bootfold.format": "1"},
    {"summary.md": b"text"},
    Input("rows", "0123", "local", '{"uri": "rows.csv"}', '{"num_rows": 3}'),
)


def rows_of(database):
    """Every table's rows, less the random ids and the clock."""
    with closing(sqlite3.connect(database)) as db:
        found = {}
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            cursor = db.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            varying = (
                "uuid",
                "source_id",
                "destination_id",
                "artifact_uri",
                "location",
                "creation_time",
                "update_time",
            )
            found[table] = sorted(
                repr([value for name, value in zip(names, row, strict=True) if not name.endswith(varying)]).replace(
                    str(database.parent), ""
                )
                for row in cursor
            )
        return found


def test_direct_writes_leave_the_rows_that_the_client_leaves(folder, empty_database):
    found = []
    for name in ("direct", "client"):
        (folder / name).mkdir()
        address = Address.of(shutil.copy(empty_database, folder / name))
        store = LocalStore(address, address.database)
        experiment = store.open_experiment("study")
        (store if name == "direct" else Store(address)).add(experiment, [RUN, RUN])
        assert "_client" not in vars(store)
        found.append(rows_of(address.database))
    assert found[0] == found[1]
    assert len(found[0]["latest_metrics"]) == 8


def test_an_experiment_is_made_as_the_client_makes_it(project, mlflow):
    ours = mlflow().get_experiment(open_store(Address.of(None)).open_experiment("ours"))
    theirs = mlflow().get_experiment(mlflow().create_experiment("theirs", ours.artifact_location))
    assert (ours.lifecycle_stage, ours.workspace) == (theirs.lifecycle_stage, theirs.workspace)
    assert 0 <= theirs.creation_time - ours.creation_time < 60_000


def test_tables_that_a_later_mlflow_has_changed_are_left_to_its_client(project, log, mlflow, monkeypatch):
    with closing(sqlite3.connect(project / "mlruns/mlflow.db")) as db:
        db.execute("ALTER TABLE runs ADD COLUMN novelty TEXT")
    monkeypatch.setattr("bootfold.tracking.tables.insert_run", pytest.fail)
    (run_id,) = log().ids
    assert mlflow().get_run(run_id).info.status == "FINISHED"
    assert (project / "mlruns/artifacts" / run_id / "artifacts/result.json").exists()


def test_a_store_that_mlflow_made_can_be_used(project, log, mlflow):
    mlflow().create_experiment("study", (project / "elsewhere").as_uri())
    (run_id,) = log().ids
    assert (project / "elsewhere" / run_id / "artifacts/result.json").exists()
    assert load("study").run_ids == [run_id]


@pytest.mark.parametrize("uri", [None, "mlruns", "./mlruns/", "sqlite:///mlruns/mlflow.db", "mlruns/mlflow.db", "file"])
def test_ways_to_name_the_usual_store(folder, uri):
    uri = (folder / "mlruns").as_uri() if uri == "file" else uri
    assert Address.of(uri).database == folder / "mlruns/mlflow.db"


def test_the_environment_names_the_store_unless_the_experiment_does(folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:5000/")
    assert Address.of(None) == Address("http://127.0.0.1:5000")
    assert Address.of("other").database == folder / "other/mlflow.db"
    assert Address.of("my runs").command("ui") == f"bootfold ui 'tracking.uri={folder}/my runs'"


@pytest.mark.parametrize("name", ["my project", "50%20off", "what?a=b", "größe #1"])
def test_odd_folder_names(folder, empty_database, log, mlflow, monkeypatch, name):
    (folder / name / "mlruns").mkdir(parents=True)
    shutil.copy(empty_database, folder / name / "mlruns")
    monkeypatch.chdir(folder / name)
    (run_id,) = log().ids
    assert mlflow().file(run_id, "predictions.csv").is_relative_to(folder / name)
    assert len(load("study").predictions()) == 32
    assert list(folder.iterdir()) == [folder / name]
    assert Address.of(str(Address.of(None))) == Address.of(None)


@pytest.mark.slow
def test_a_new_store_is_made_in_an_odd_folder_after_an_interrupted_attempt(folder, log, mlflow, monkeypatch):
    home = folder / "a b%20c?d" / "mlruns"
    home.mkdir(parents=True)
    (home / "mlflow.db.draft").write_bytes(b"half a database")
    monkeypatch.setattr(LocalStore, "prepare", lambda _: None)
    (run_id,) = log(home).ids
    assert mlflow(home).get_run(run_id).info.status == "FINISHED"
    assert [path.relative_to(folder).parts[0] for path in folder.rglob("*.db*") if path.suffix != ".lock"] == [
        home.parent.name
    ]


@pytest.mark.parametrize(("transfer", "name"), [(shutil.move, "study"), (shutil.copytree, "Default")])
def test_a_moved_or_copied_project_keeps_its_artifacts(project, log, mlflow, monkeypatch, transfer, name):
    (old,) = log(name=name).ids
    moved = Path(transfer(project, project.with_name("new 100% place?")))
    monkeypatch.chdir(moved)
    (new,) = log(name=name, seed=1).ids
    for run_id in (old, new):
        assert mlflow().file(run_id, "result.json").is_relative_to(moved)
    assert load(name).run_ids == [old, new]
    assert not any(project.rglob(new))


def test_a_deleted_experiment_gives_up_its_name_and_stays_deleted(project, log, mlflow):
    client = mlflow()
    for seed in range(2):
        (old,) = log(seed=seed).ids
        client.delete_experiment(client.get_run(old).info.experiment_id)
    logged = log(seed=1, resume=True)
    assert logged.computed == 1
    assert [run.info.run_id for run in client.runs()] == logged.ids
    assert client.get_run(old).info.lifecycle_stage == "deleted"


@pytest.mark.parametrize("read", [load, serve])
def test_reading_makes_no_store(folder, read):
    with pytest.raises(BootfoldError, match="There is no store at"):
        read()
    assert not any(folder.iterdir())


def test_the_ui_refuses_a_port_that_is_taken(project):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BootfoldError, match="is in use"):
        serve(port=taken.getsockname()[1])


def test_the_server_is_kept_from_docker_and_from_slow_job_runners(folder, monkeypatch):
    (folder / "docker").touch(mode=0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(folder.parent)]))
    environment = server_environment("sqlite:///mlflow.db")
    assert environment["PATH"] == str(folder.parent)
    assert environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] == "false"


@pytest.mark.slow
@pytest.mark.parametrize("choice", [None, "false"])
def test_telemetry_is_off_before_mlflow_loads_unless_the_user_chose(folder, choice):
    # A stand-in for MLflow, so that nothing could be sent even if the setting failed.
    (folder / "mlflow.py").write_text(
        "import os; print(os.environ['MLFLOW_DISABLE_TELEMETRY'], repr(os.environ['MLFLOW_MODEL_CATALOG_URI']))"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    environment |= {"MLFLOW_DISABLE_TELEMETRY": choice} if choice else {}
    program = "from bootfold.tracking.environment import calling_mlflow\nwith calling_mlflow(): pass"
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == [choice or "true", "''"]


@pytest.mark.slow
def test_logging_to_a_local_store_never_loads_mlflow(folder):
    program = (
        "import sys, bootfold\n"
        "assert bootfold.run(dataset='mtcars', formula='mpg ~ wt', tracking=True).run_ids\n"
        "assert 'mlflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert (folder / "mlruns/mlflow.db").exists()
