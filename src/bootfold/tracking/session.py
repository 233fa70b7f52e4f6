"""What one command logs. A fault of the store never stops the work or loses a result."""

import shlex
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from bootfold.config.job import Job
from bootfold.core.errors import BootfoldError
from bootfold.core.records import JobRecord
from bootfold.tracking.address import DEFAULT_FOLDER, Address
from bootfold.tracking.local import open_store
from bootfold.tracking.logbook import Figures, Logbook
from bootfold.tracking.result import Failed, Origin, Result, concealed, concealed_words, work_key
from bootfold.tracking.saving import Destination, Saved, save
from bootfold.tracking.stored import Uri


class Session:
    """Results wait in a queue while a new store is being made, and are otherwise written as they come."""

    def __init__(self, name: str, uri: Uri = None, figures: Figures = "auto") -> None:
        self._address = Address.of(uri)
        sweep = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:8]}"
        self._logbook = Logbook(open_store(self._address), name, sweep, figures)
        self._queue: list[Result | Failed] = []
        self._known: dict[int, tuple[JobRecord, str]] = {}  # by `id`: the record, kept alive, and its origin's id
        self._fault = ""
        self._saved_in: dict[Path, None] = {}
        self._unsaved = ""

    def __enter__(self) -> Self:
        with self._noting_faults():
            self._logbook.store.prepare()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._flush()
        finally:
            self._logbook.store.close()

    def finished(self, job: Job, digests: Mapping[str, str]) -> JobRecord | None:
        """The job's record, if the store holds it as finished."""
        with self._noting_faults():
            if not self._fault and (result := self._logbook.claim(work_key(job, digests))):
                self._known[id(result.record)] = result.record, result.origin.id
                return result.record
        return None

    def log(self, job: Job, record: JobRecord, label: str = "") -> None:
        """`label` tells the job from the others of its sweep."""
        origin = Origin.of(job, work_key(job, record.digests), label, len(record.candidates), self._address.project)
        self._known[id(record)] = record, origin.id
        self._add(Result(origin, concealed(record, job)))

    def log_failure(self, job: Job, reason: str, label: str = "") -> None:
        origin = Origin.of(job, "", label, len(job.candidates), self._address.project)
        self._add(Failed(origin, job.config, concealed_words(reason, job)))

    def run_ids(self, record: JobRecord) -> tuple[str, ...]:
        """One for each candidate, or none if the store failed."""
        self._flush()
        _, origin = self._known[id(record)]
        return next((result.run_ids for result in reversed(self._logbook.results) if result.origin.id == origin), ())

    def summarise(self) -> None:
        self._flush()
        if not self._fault:
            with self._noting_faults():
                self._logbook.summarise()
            if self._fault:
                self._save()

    @property
    def failed(self) -> bool:
        return bool(self._fault)

    @property
    def outcome(self) -> str:
        """Where the results went and how to open them, or why they didn't and how to log them later."""
        if not self._fault:
            return self._logbook.outcome()
        lines = [self._fault]
        if self._saved_in:
            command = shlex.join(["bootfold", "log", *map(str, self._saved_in)])
            lines.append(f"The results are saved. Once the store works, log them with: {command}")
        if self._unsaved:
            lines.append(f"Some results could not be saved anywhere: {self._unsaved}. Run again with resume=true.")
        return "\n".join(lines)

    def _add(self, entry: Result | Failed) -> None:
        self._queue.append(entry)
        if self._logbook.store.is_ready():
            self._flush()

    def _flush(self) -> None:
        if self._queue and not self._fault:
            with self._noting_faults():
                self._logbook.write(self._queue)
                self._queue = []
        if self._queue:
            self._save()

    def _save(self) -> None:
        logbook = self._logbook
        uri = "" if self._address == Address.of(DEFAULT_FOLDER) else str(self._address)
        logged = [] if self._saved_in else [result.origin.key for result in logbook.results]
        saved = Saved(Destination(uri, logbook.name, logbook.sweep, logbook.figures), self._queue, logged)
        self._queue = []
        try:
            self._saved_in[save(saved)] = None
        except OSError as error:
            self._unsaved = error.strerror or str(error)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except BootfoldError as error:
            self._fault = str(error)
