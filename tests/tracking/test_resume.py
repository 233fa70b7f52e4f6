import shutil
import sys

import pandas as pd
import pytest

SWEEP = {"formula": ["mpg ~ wt", "mpg ~ hp"], "sweep": {"seed": [1, 2]}}
OWN = {"dataset": "rows.csv", "formula": "y ~ x"}


def statuses(client, role="candidate"):
    return sorted(run.info.status for run in client.runs(role))


def test_finished_jobs_come_back_as_they_were_and_are_summarised_once(project, log, mlflow):
    first = log(**SWEEP)
    for _ in range(2):
        again = log(**SWEEP, resume=True, summarise=True)
        assert (again.computed, again.ids) == (0, first.ids)
    assert again.records[1].finding == first.records[1].finding
    pd.testing.assert_frame_equal(*(one.records[1].candidates[1].tables["predictions"] for one in (again, first)))
    assert statuses(mlflow()) == ["FINISHED"] * 4
    assert statuses(mlflow(), "summary") == ["FINISHED"]
    assert "already held 4 finished runs" in again.session.outcome


def test_a_longer_sweep_does_only_what_is_new(project, log):
    log(sweep={"seed": [1, 2]})
    assert log(sweep={"seed": [1, 2, 3]}, workers=1, resume=True).computed == 1


@pytest.mark.slow
def test_without_a_store_everything_is_new(log):
    assert log(resume=True).computed == 1


@pytest.mark.parametrize("change", [{"seed": 1}, {"cost": "mae"}, {"interval": 0.9}, {"name": "other"}])
def test_another_question_is_not_finished(project, log, change):
    log()
    assert log(**change, resume=True).computed == 1


def test_a_changed_table_is_not_finished(project, table, log):
    log(**OWN)
    assert log(**OWN, resume=True).computed == 0
    table.write_text(table.read_text().replace("\n3,7\n", "\n3,8\n"))
    assert log(**OWN, resume=True).computed == 1


def test_a_changed_functions_file_is_not_finished(project, log):
    keys = {"formula": "mpg ~ bent(wt)", "functions": "mine.py"}
    for power, computed in [(2, 1), (2, 0), (3, 1)]:
        (project / "mine.py").write_text(f"def bent(x):\n    return x ** {power}\n")
        assert log(**keys, resume=True).computed == computed


def test_a_changed_environment_variable_is_not_finished(project, log, monkeypatch):
    for seed, computed in [("1", 1), ("1", 0), ("2", 1)]:
        monkeypatch.setenv("STUDY_SEED", seed)
        assert log(seed="${oc.env:STUDY_SEED}", resume=True).computed == computed


def test_two_lambdas_are_not_the_same_work(project, log):
    keys = {"formula": None, "resampling": "jackknife", "resume": True}
    log(statistic=lambda rows: rows["mpg"].mean(), **keys)
    assert log(statistic=lambda rows: rows["wt"].mean(), **keys).computed == 1


def test_a_moved_project_is_still_finished(project, table, log, monkeypatch):
    log(**OWN)
    monkeypatch.chdir(shutil.move(project, project.with_name("moved")))
    assert log(**OWN, resume=True).computed == 0


@pytest.mark.parametrize("fault", ["running", "deleted", "damaged"])
def test_a_half_logged_job_is_marked_killed_and_done_again(project, log, mlflow, fault):
    first, client = log(**SWEEP), mlflow()
    match fault:
        case "running":
            client.update_run(first.ids[3], "RUNNING")
        case "deleted":
            client.delete_run(first.ids[3])
        case "damaged":
            client.file(first.ids[3], "result.json").write_text("{")
    again = log(**SWEEP, resume=True)
    assert (again.computed, again.ids[:2]) == (1, first.ids[:2])
    assert statuses(client) == ["FINISHED"] * 4 + ["KILLED"] * (1 if fault == "deleted" else 2)


@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "mpg ~ bent(wt)", "functions": "mine.py"},
        {"model": {"kind": "sklearn", "estimator": "my_learner.Learner"}},
    ],
    ids=["functions", "estimator"],
)
def test_a_change_to_an_imported_module_is_not_finished(project, log, monkeypatch, keys):
    monkeypatch.syspath_prepend(project)
    (project / "mine.py").write_text("def bent(x):\n    from my_settings import POWER\n    return x ** POWER\n")
    (project / "my_learner.py").write_text("import my_settings\nfrom sklearn.linear_model import Ridge as Learner\n")
    for power, computed in [(2, 1), (2, 0), (3, 1)]:
        (project / "my_settings.py").write_text(f"POWER = {power}\n")
        for module in ("my_settings", "my_learner"):
            sys.modules.pop(module, None)
        assert log(**keys, resume=True).computed == computed
