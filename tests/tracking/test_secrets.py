"""Secrets from the environment or a URL reach no file of the store."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import bootfold
from bootfold.reproducing import reproduce

SECRET = "hunter2zebra"


class Guarded(SimpleHTTPRequestHandler):
    def do_GET(self):
        return super().do_GET() if self.path.endswith(f"?token={SECRET}") else self.send_error(403)


@pytest.fixture
def download(table):
    server = HTTPServer(("127.0.0.1", 0), partial(Guarded, directory=table.parent))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield f"127.0.0.1:{server.server_port}/rows.csv", hashlib.sha256(table.read_bytes()).hexdigest()
    server.shutdown()
    server.server_close()


def leaks(project):
    files = [file for file in (project / "mlruns").rglob("*") if file.is_file()]
    assert len(files) > 1
    return [file.name for file in files if SECRET.encode() in file.read_bytes()]


def test_credentials_in_a_data_url(project, log, download):
    place, checksum = download
    url = f"http://me:{SECRET}@{place}?token={SECRET}"
    (run_id,) = log(dataset={"url": url, "sha256": checksum}, formula="y ~ x", summarise=True).ids
    assert leaks(project) == []
    shutil.rmtree(project.parent / "cache")
    with pytest.raises(bootfold.BootfoldError, match="give them with dataset=URL"):
        reproduce(run_id)
    assert reproduce(run_id, dataset=url).matches


def test_a_token_from_the_environment_is_logged_as_its_reference(project, log, download, monkeypatch):
    monkeypatch.setenv("DATA_TOKEN", SECRET)
    place, checksum = download
    dataset = {"url": f"http://{place}?token=${{oc.env:DATA_TOKEN}}", "sha256": checksum}
    (run_id,) = log(dataset=dataset, formula="y ~ x").ids
    assert leaks(project) == []
    assert reproduce(run_id, trust=True).matches


def test_values_from_the_environment_in_paths_formulas_and_failures(project, table, monkeypatch, fail_seed):
    monkeypatch.setenv("PRIVATE", SECRET)
    (project / SECRET).mkdir()
    table.rename(project / SECRET / "rows.csv")
    (project / "mine.py").write_text("def signed(x, word):\n    return x\n")
    fail_seed(1, f"{SECRET} was refused")
    with pytest.warns(UserWarning, match="1 job of 2 failed"):
        bootfold.run(
            dataset="./${oc.env:PRIVATE}/rows.csv",
            formula="signed(y, '${oc.env:PRIVATE}') ~ signed(x, '${oc.env:PRIVATE}')",
            functions="mine.py",
            sweep={"seed": [1, 2]},
            tracking={"figures": "none"},
        )
    assert leaks(project) == []


def test_credentials_in_the_stores_address(project, log, closed_port):
    outcome = log(f"http://me:{SECRET}@127.0.0.1:{closed_port}/?key={SECRET}").session.outcome
    assert f"127.0.0.1:{closed_port}" in outcome
    assert SECRET not in outcome
    assert leaks(project) == []
