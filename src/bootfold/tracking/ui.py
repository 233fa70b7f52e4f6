"""`bootfold ui`: MLflow's server on the right store, on loopback."""

import socket
import subprocess
import sys
import tempfile
import time

from bootfold.core.errors import BootfoldError
from bootfold.tracking.address import Address, runs_page
from bootfold.tracking.creation import artifact_root
from bootfold.tracking.environment import server_environment
from bootfold.tracking.stored import Uri, existing_store, experiment_id

HOST = "127.0.0.1"
USUAL_PORT = 5000


def serve(uri: Uri = None, experiment: str | None = None, port: int | None = None) -> int:
    """Print a link to the experiment's runs once it works, and serve until interrupted."""
    store = existing_store(uri)
    shown = experiment_id(store, experiment) if experiment else store.latest_experiment() or "0"
    if store.address.is_server:
        print(runs_page(str(store.address), shown))
        return 0
    port = _free_port(port)
    print(f"Starting MLflow on {store.address} ...", file=sys.stderr)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        server = subprocess.Popen(
            _command(store.address, port), env=server_environment(store.address.uri), stdout=log, stderr=log
        )
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            if server.poll() is None:
                print(runs_page(f"http://{HOST}:{port}", shown), flush=True)
                print("Press Ctrl-C to stop.", file=sys.stderr)
            if server.wait() == 0:
                return 0
        except KeyboardInterrupt:
            return 0
        finally:
            server.terminate()
            server.wait()
        log.seek(0)
        last_words = "".join(log.readlines()[-5:]).strip()
    raise BootfoldError(f"MLflow's server stopped. Its last words were:\n{store.address.concealed(last_words)}")


def _command(address: Address, port: int) -> list[str]:
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    if address.database:
        # So that an experiment made in the UI can be logged to while no server runs.
        command += ["--no-serve-artifacts", "--default-artifact-root", artifact_root(address.database).as_uri()]
    return command


def _free_port(asked: int | None) -> int:
    try:
        with socket.create_server((HOST, USUAL_PORT if asked is None else asked)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError):
        if asked is None:
            return _free_port(0)
        raise BootfoldError(f"Port {asked} is in use or not allowed. Choose another, or leave --port out.") from None


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
