"""Run by test_ray.py, inside a network namespace: starts two Ray nodes, runs the command on them, prints JSON."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

if [name for _, name in socket.if_nameindex() if name != "lo"]:
    sys.exit("This must run in a network namespace that has only loopback.")

from ray.cluster_utils import Cluster

# Notes each worker's node. In the midst of the folds, a worker on one node dies and the other node is removed.
FUNCTIONS = """
import itertools, os, signal, sys, time
from pathlib import Path

calls = itertools.count(1)

def first(name):
    mark = Path({folder!r}, name)
    is_first = mark.with_name("faults").exists() and not mark.exists()
    if is_first:
        mark.touch()
    return is_first

def watched(x):
    if node := os.environ.get("NODE_NAME"):
        assert "mlflow" not in sys.modules
        Path({folder!r}, "ran-on-" + node).touch()
        call = next(calls)
        if node == "head" and call >= 3 and first("worker-killed"):
            os.kill(os.getpid(), signal.SIGKILL)
        if node == "second" and call >= 2 and first("node-busy"):
            time.sleep(600)
    return x
"""
ESTIMATOR = """
from sklearn.linear_model import LinearRegression
from f import watched

class Watched(LinearRegression):
    def fit(self, x, y):
        return super().fit(watched(x), y)
"""

FOLDS = ["dataset=auto", "formula=mpg ~ weight", "resampling.k=40", "model={kind: sklearn, estimator: g.Watched}"]
REPLICATES = ["dataset=wage", "statistic=median(watched(wage))", "resampling.times=4000", "functions=f.py"]
SWEEP = ["-m", "dataset=mtcars", "formula=mpg ~ watched(wt)", "seed=1..4", "functions=f.py"]


def started(*words):
    command = [sys.executable, "-m", "bootfold", *words, "tracking=none", "output=json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def outcome(process):
    lines = process.communicate()[0].splitlines()
    marks = sorted(path.name for path in Path().glob("*-*"))
    for mark in marks:
        Path(mark).unlink()
    return {"status": process.returncode, "metrics": [json.loads(line)["metrics"] for line in lines], "marks": marks}


def main():
    Path("f.py").write_text(FUNCTIONS.format(folder=str(Path.cwd())))
    Path("g.py").write_text(ESTIMATOR)
    os.environ["PYTHONPATH"] = str(Path.cwd())
    found = {name: {"serial": outcome(started(*words))} for name, words in JOBS.items()}
    found["nobody"] = outcome(started(*FOLDS, "workers=127.0.0.1:9"))

    cluster = Cluster()
    try:
        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
        cluster.add_node(**node, include_dashboard=False, env_vars={"NODE_NAME": "head"})
        second = cluster.add_node(**node, env_vars={"NODE_NAME": "second"})
        found["replicates"]["ray"] = outcome(started(*REPLICATES, f"workers={cluster.address}"))
        launcher = ["hydra/launcher=ray", f"hydra.launcher.ray.init.address={cluster.address}"]
        found["sweep"]["ray"] = outcome(started(*SWEEP, *launcher))

        Path("faults").touch()
        process = started(*FOLDS, f"workers={cluster.address}")
        while process.poll() is None and not Path("node-busy").exists():
            time.sleep(0.1)
        cluster.remove_node(second, allow_graceful=False)
        found["folds"]["ray"] = outcome(process)
    finally:
        cluster.shutdown()
    Path("found.json").write_text(json.dumps(found))


JOBS = {"folds": FOLDS, "replicates": REPLICATES, "sweep": SWEEP}

if __name__ == "__main__":
    main()
