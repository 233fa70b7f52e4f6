import textwrap
from pathlib import Path

import pytest

from bootfold.config.expansion import expand_file
from bootfold.config.files import read_experiment


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write_file(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write_file


@pytest.fixture
def study_of(write):
    """The study that a file gives, with overrides that have one value each."""

    def expand_text(text, overrides=None, name="trial.yaml"):
        file = read_experiment(write(name, text))
        return expand_file(file, {key: [value] for key, value in (overrides or {}).items()})

    return expand_text


@pytest.fixture
def experiment_of(study_of):
    return lambda *arguments, **keywords: study_of(*arguments, **keywords).jobs[0].candidates[0].experiment
