"""Against a real `mlflow server`."""

import os
import signal
from collections import Counter

import pytest

from bootfold.reproducing import reproduce
from bootfold.tracking.pending import log_saved
from bootfold.tracking.stored import report
from bootfold.tracking.ui import serve

pytestmark = pytest.mark.slow

SWEEP = ["-m", "dataset=mtcars", "formula=mpg ~ wt", "tracking.figures=none", "seed=range(15)"]


@pytest.fixture(scope="module")
def server(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


def has_runs(client, name, count):
    return client.get_experiment_by_name(name) and len(client.runs(name=name)) >= count


def finished_by_seed(client, name):
    runs = client.runs(name=name)
    assert "RUNNING" not in {run.info.status for run in runs}
    return Counter(int(run.data.params["seed"]) for run in runs if run.info.status == "FINISHED")


def test_logging_reporting_reproducing_and_resuming(server, folder, log, mlflow, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.uri)
    keys = {"formula": ["mpg ~ wt", "mpg ~ hp"], "cost": [{"expr": "mean(abs(y - yhat))", "label": "miss (%)"}]}
    logged, client = log(**keys, summarise=True, figures="auto"), mlflow()
    assert not logged.session.failed, logged.session.outcome
    (summary,) = client.runs("summary")
    assert client.get_run(logged.ids[0]).inputs.dataset_inputs[0].dataset.name == "mtcars"
    assert any(name.endswith(".png") for name in client.files(logged.ids[0]))
    assert report(["study"]).encode() == client.file(summary.info.run_id, "report.html").read_bytes()
    assert reproduce(summary.info.run_id).matches
    assert log(**keys, resume=True).ids == logged.ids
    assert not any(folder.iterdir())

    capsys.readouterr()
    assert serve() == 0
    link = f"{server.uri}/#/experiments/{summary.info.experiment_id}/runs?workflowType=machine_learning"
    assert capsys.readouterr().out.strip() == link
    assert logged.session.outcome.endswith(link)


def test_a_deleted_experiment(server, log, mlflow):
    client = mlflow(server.uri)
    client.delete_experiment(client.get_run(log(server.uri, name="gone").ids[0]).info.experiment_id)
    (run_id,) = log(server.uri, name="gone").ids
    assert [run.info.run_id for run in client.runs(name="gone")] == [run_id]


def test_a_killed_sweep_leaves_no_run_running_after_resume(server, start, command, mlflow, wait_for):
    sweep, client = [*SWEEP, "name=killed", f"tracking.uri={server.uri}"], mlflow(server.uri)
    process = start(*sweep)
    wait_for(lambda: has_runs(client, "killed", 3))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    command(*sweep, "resume=true")
    assert finished_by_seed(client, "killed") == Counter(range(15))


def test_a_server_that_goes_down_in_the_middle_of_a_sweep(serving, tmp_path, start, mlflow, wait_for):
    with serving(tmp_path / "server") as server:
        process, client = start(*SWEEP, "name=cut", f"tracking.uri={server.uri}"), mlflow(server.uri)
        wait_for(lambda: has_runs(client, "cut", 3))
        server.kill()
        out, err = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "15 seeds" in out
    assert "bootfold log" in err
    with serving(tmp_path / "server", server.port):
        log_saved()
        assert finished_by_seed(client, "cut") == Counter(range(15))
        assert [run.data.params["jobs"] for run in client.runs("summary", "cut")] == ["15"]
