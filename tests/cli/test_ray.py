"""A real Ray cluster of two nodes. Ray may probe cloud addresses, so it runs where there is only loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# With process ids of its own too, nothing that Ray starts can outlive the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs unshare, ip and the right to make namespaces")
    folder = tmp_path_factory.mktemp("ray")
    script = [sys.executable, Path(__file__).with_name("ray_cluster.py")]
    with tempfile.TemporaryDirectory() as short_path:  # for Ray's sockets
        environment = os.environ | {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": short_path,
            "HOME": short_path,
            "RAY_worker_niceness": "0",
        }
        command = [*ISOLATED, "sh", "-c", 'ip link set lo up && "$@"', "sh", *script]
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=600)
    return json.loads((folder / "found.json").read_text())


@pytest.mark.parametrize("job", ["folds", "replicates", "sweep"])
def test_two_nodes_give_the_serial_results(found, job):
    serial, ray = found[job]["serial"], found[job]["ray"]
    assert (serial["status"], serial["marks"], ray["status"]) == (0, [], 0)
    assert ray["metrics"] == serial["metrics"] != []
    assert {"ran-on-head", "ran-on-second"} <= set(ray["marks"])


def test_the_folds_outlived_a_killed_worker_and_a_lost_node(found):
    assert {"worker-killed", "node-busy"} <= set(found["folds"]["ray"]["marks"])


def test_an_address_where_no_cluster_answers_is_a_mistake(found):
    assert found["nobody"]["status"] == 2
