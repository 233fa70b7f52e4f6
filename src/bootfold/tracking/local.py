"""A store on this machine: a SQLite database, with the artifacts in a folder beside it."""

import shutil
import sqlite3
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bootfold.tracking import tables
from bootfold.tracking.address import Address, local_path
from bootfold.tracking.creation import artifact_root, create, create_in_background
from bootfold.tracking.entities import ROOT, NewRun, write_files
from bootfold.tracking.store import Store

if TYPE_CHECKING:
    from mlflow import MlflowClient

LOCK_WAIT_SECONDS = 60


def open_store(address: Address) -> Store:
    return LocalStore(address, address.database) if address.database else Store(address)


class LocalStore(Store):
    def __init__(self, address: Address, database: Path) -> None:
        super().__init__(address)
        self.database = database
        self._creator: subprocess.Popen[bytes] | None = None

    def prepare(self) -> None:
        with self.explaining_faults():
            if not self.database.exists():
                self._creator = create_in_background(self.database)

    def is_ready(self) -> bool:
        return not self._creator or self._creator.poll() is not None or self.database.exists()

    def close(self) -> None:
        if self._creator:
            self._creator.kill()
            self._creator.wait()

    def open_experiment(self, name: str) -> str:
        if not self._writes_directly:
            return super().open_experiment(name)
        with self._connection() as db:
            found = db.execute("SELECT experiment_id, lifecycle_stage FROM experiments WHERE name = ?", [name])
            experiment_id, stage = found.fetchone() or (None, None)
        if stage == "deleted":
            return super().open_experiment(name)
        return str(experiment_id) if stage else self._create_experiment(name)

    def add(self, experiment_id: str, runs: Sequence[NewRun]) -> list[str]:
        with self._connection() as db:
            query = "SELECT artifact_location FROM experiments WHERE experiment_id = ?"
            (root,) = db.execute(query, [experiment_id]).fetchone()
            if not (self._writes_directly and (folder := local_path(root))):
                return super().add(experiment_id, runs)
            ids = [uuid.uuid4().hex for _ in runs]
            try:
                for run_id, run in zip(ids, runs, strict=True):
                    write_files(folder / run_id / "artifacts", run.files)
                db.execute("BEGIN IMMEDIATE")
                for run_id, run in zip(ids, runs, strict=True):
                    tables.insert_run(db, experiment_id, run_id, run, f"{root}/{run_id}/artifacts")
                db.commit()
            except (OSError, sqlite3.Error):
                for run_id in ids:
                    shutil.rmtree(folder / run_id, ignore_errors=True)
                raise
        return ids

    def attach(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with self._connection() as db:
            (uri,) = db.execute("SELECT artifact_uri FROM runs WHERE run_uuid = ?", [run_id]).fetchone()
            if folder := local_path(uri):
                write_files(folder, files)
            else:
                super().attach(run_id, files)

    def experiments(self) -> dict[str, str]:
        with self.explaining_faults():
            return super().experiments() if self.database.exists() else {}

    @cached_property
    def _client(self) -> "MlflowClient":
        self._settle()
        return super()._client

    @cached_property
    def _writes_directly(self) -> bool:
        self._settle()
        with self._connection() as db:
            return tables.are_known(db)

    def _settle(self) -> None:
        """Make sure that the database exists and knows where its artifacts are."""
        with self.explaining_faults():
            create(self.database)
        with self._connection() as db:
            if tables.exist(db):
                tables.follow_move(db, artifact_root(self.database).as_uri())

    def _create_experiment(self, name: str) -> str:
        root = artifact_root(self.database).as_uri()
        if not self._writes_directly:
            with self.client() as client:
                return client.create_experiment(name, root, {ROOT: root})
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            return tables.insert_experiment(db, name, root)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Commits on leaving. It never makes an empty file, which would then pass for a store."""
        uri = f"{self.database.as_uri()}?mode=rw"
        with self.explaining_faults(), closing(sqlite3.connect(uri, LOCK_WAIT_SECONDS, uri=True)) as db, db:
            yield db
