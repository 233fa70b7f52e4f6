"""Any MLflow store, through MLflow's client."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bootfold.core.errors import BootfoldError, shortened
from bootfold.tracking.address import Address, local_path
from bootfold.tracking.entities import FORMAT, FoundRun, NewRun, write_files
from bootfold.tracking.environment import calling_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient

INPUT_CONTEXT = ("mlflow.data.context", "resampling")


class Store:
    def __init__(self, address: Address) -> None:
        self.address = address

    def prepare(self) -> None:
        """Start whatever must be done before the first write."""

    def is_ready(self) -> bool:
        """Whether a write would begin at once."""
        return True

    def close(self) -> None:
        """Stop what `prepare` started."""

    def open_experiment(self, name: str) -> str:
        """The id of the experiment of that name, which is created if need be."""
        with self.client() as client:
            found = client.get_experiment_by_name(name)
            if found and found.lifecycle_stage == "active":
                return found.experiment_id
            if found:
                # A deleted experiment keeps its name, and only a live one can be given another.
                client.restore_experiment(found.experiment_id)
                client.rename_experiment(found.experiment_id, f"{name} (deleted, {found.experiment_id})")
                client.delete_experiment(found.experiment_id)
        return self._create_experiment(name)

    def add(self, experiment_id: str, runs: Sequence[NewRun]) -> list[str]:
        """Log the runs and return their ids. None counts as ended until all are whole."""
        with self.client() as client:
            from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

            ids = []
            for run in runs:
                run_id = client.create_run(experiment_id, run.time, dict(run.tags), run.name).info.run_id
                metrics = [Metric(key, value, run.time, 0) for key, value in run.metrics.items()]
                client.log_batch(run_id, metrics, [Param(*param) for param in run.params.items()], synchronous=True)
                if run.dataset:
                    dataset = Dataset(**run.dataset._asdict())
                    client.log_inputs(run_id, [DatasetInput(dataset, [InputTag(*INPUT_CONTEXT)])])
                self.attach(run_id, run.files)
                ids.append(run_id)
            for run_id, run in zip(ids, runs, strict=True):
                client.set_terminated(run_id, run.status, run.time)
        return ids

    def attach(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with self.client() as client, tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), files)
            client.log_artifacts(run_id, folder)

    def abandon(self, run_id: str) -> None:
        with self.client() as client:
            client.set_terminated(run_id, "KILLED")

    def tag_experiment(self, experiment_id: str, tag: str, value: str) -> None:
        with self.client() as client:
            client.set_experiment_tag(experiment_id, tag, value)

    def experiments(self) -> dict[str, str]:
        """The live experiments' ids by name."""
        with self.client() as client:
            return {found.name: found.experiment_id for found in _every_page(client.search_experiments)}

    def runs(self, experiment_id: str, tags: Mapping[str, str] | None = None) -> list[FoundRun]:
        """The live runs that bootfold logged to an experiment, with the given tags."""
        conditions = [f"tags.`{FORMAT}` != ''", *(f"tags.`{tag}` = {value!r}" for tag, value in (tags or {}).items())]
        with self.client() as client:
            found = _every_page(
                client.search_runs, experiment_ids=[experiment_id], filter_string=" and ".join(conditions)
            )
            return [_found(run) for run in found]

    def latest_experiment(self) -> str | None:
        """The id of the experiment that bootfold last logged to."""
        ids = list(self.experiments().values())
        if not ids:
            return None
        with self.client() as client:
            newest = client.search_runs(ids, f"tags.`{FORMAT}` != ''", max_results=1, order_by=["start_time DESC"])
            return newest[0].info.experiment_id if newest else None

    def run(self, run_id: str) -> FoundRun | None:
        with self.client() as client:
            from mlflow.exceptions import MlflowException

            try:
                return _found(client.get_run(run_id))
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
                return None

    def read(self, run: FoundRun, name: str) -> bytes:
        if folder := local_path(run.artifact_uri):
            with self.explaining_faults():
                return (folder / name).read_bytes()
        with self.client() as client, tempfile.TemporaryDirectory() as temporary:
            return Path(client.download_artifacts(run.id, name, temporary)).read_bytes()

    @contextmanager
    def client(self) -> Iterator["MlflowClient"]:
        with self.explaining_faults(), calling_mlflow():
            yield self._client

    @contextmanager
    def explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except BootfoldError:
            raise
        except Exception as error:  # MLflow lets through the errors of whichever driver the address calls for
            reason = shortened(self.address.concealed(_first_cause(error)), 400).rstrip(".")
            raise BootfoldError(f"The MLflow store at {self.address} failed: {reason}.") from None

    @cached_property
    def _client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        if self.address.uri.startswith(("postgresql", "mysql", "mssql")):
            from sqlalchemy import NullPool, create_engine

            # MLflow would go on trying a database that is down for over a minute.
            create_engine(self.address.uri, poolclass=NullPool).connect().close()
        return MlflowClient(self.address.uri)

    def _create_experiment(self, name: str) -> str:
        with self.client() as client:
            from mlflow.exceptions import MlflowException

            try:
                return client.create_experiment(name)
            except MlflowException:
                if not (found := client.get_experiment_by_name(name)):
                    raise
                return found.experiment_id  # another process was quicker


def _every_page(search: Any, **query: Any) -> Iterator[Any]:
    page = search(**query)
    yield from page
    while page.token:
        page = search(**query, page_token=page.token)
        yield from page


def _found(run: Any) -> FoundRun:
    info = run.info
    return FoundRun(info.run_id, info.experiment_id, info.status, info.start_time, run.data.tags, info.artifact_uri)


def _first_cause(error: BaseException) -> str:
    """'Connection refused', rather than the four layers of errors that it was wrapped in."""
    while isinstance(earlier := error.__cause__ or error.__context__, Exception) and not isinstance(earlier, KeyError):
        error = earlier
    return " ".join(str(error).split()) or type(error).__name__
