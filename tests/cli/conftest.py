import json
import logging
from dataclasses import dataclass

import pytest

from bootfold.cli.main import main


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def metric(self, name):
        return [line["metrics"][name] for line in self.lines]


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)

    monkeypatch.setattr(logging.root, "handlers", [])  # --info adds one
    monkeypatch.setattr(logging.root, "level", logging.root.level)

    def run(*words):
        try:
            status = main(words)
        except SystemExit as exit_:
            status = exit_.code
        return Finished(status, *capfd.readouterr())

    return run


@pytest.fixture
def as_json(command):
    """The same, logging nothing and printing JSON."""
    return lambda *words: command(*words, "tracking=none", "output=json")
