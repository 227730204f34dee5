"""The record of what we wrote in a folder. Only those files are ever replaced, and a stopped run resumes by it."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from se2net.errors import SE2NetError
from se2net.files import atomic_write

FILE = ".se2net.sqlite"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Record:
    """It holds hashes alone: of each file's name and contents, and of the job that made it."""

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self.folder, self.overwrite = folder.resolve(), overwrite

    def is_ours(self, path: Path) -> bool:
        """Whether we wrote this file, and it has not changed since."""
        if not (path.is_relative_to(self.folder) and (self.folder / FILE).exists()):
            return False
        with self._database() as database:
            return self._is_ours(database, path)

    def is_done(self, target: Path, job: str) -> bool:
        """Whether this very job wrote a file or a folder of files, which is still as it was left."""
        if not (target.exists() and (self.folder / FILE).exists()):
            return False
        with self._database() as database:
            written = set(database.execute("SELECT name, contents FROM written WHERE job = ?", [job]))
            finished = database.execute("SELECT 1 FROM finished WHERE job = ?", [job]).fetchone()
        paths = target.iterdir() if target.is_dir() else [target]
        return bool(finished) and written <= {self._row(path) for path in paths if path.is_file()}

    def check(self, path: Path) -> None:
        """Refuse a file that may not be replaced, before work is spent on it."""
        if os.path.lexists(path) and not self.overwrite and not self.is_ours(path):
            raise SE2NetError(_not_ours(path))

    def write(self, path: Path, data: bytes, job: str) -> None:
        """Write a file, unless that would destroy another."""
        name, contents = self._name(path), digest(data)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._database() as database:
            # Noted first, so that no crash leaves a file of ours unknown.
            database.execute("INSERT OR IGNORE INTO written VALUES (?, ?, ?)", [name, contents, job])
            database.commit()
            database.execute("BEGIN IMMEDIATE")  # other runs into this folder wait here
            if os.path.lexists(path) and not self.overwrite and not self._is_ours(database, path):
                database.execute("DELETE FROM written WHERE name = ? AND job = ?", [name, job])
                database.commit()
                raise SE2NetError(_not_ours(path))
            atomic_write(path, data)
            database.execute("DELETE FROM written WHERE name = ? AND job = ? AND contents != ?", [name, job, contents])

    def finish(self, job: str) -> None:
        with self._database() as database:
            database.execute("INSERT OR IGNORE INTO finished VALUES (?)", [job])

    def _is_ours(self, database: sqlite3.Connection, path: Path) -> bool:
        known = set(database.execute("SELECT name, contents FROM written WHERE name = ?", [self._name(path)]))
        return bool(known) and path.is_file() and self._row(path) in known

    def _name(self, path: Path) -> str:
        return digest(os.fsencode(path.relative_to(self.folder).as_posix()))

    def _row(self, path: Path) -> tuple[str, str]:
        return self._name(path), digest(path.read_bytes())

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / FILE, timeout=600)) as database, database:
                database.executescript(
                    "CREATE TABLE IF NOT EXISTS written (name, contents, job, PRIMARY KEY (name, contents, job));"
                    "CREATE INDEX IF NOT EXISTS by_job ON written (job);"
                    "CREATE TABLE IF NOT EXISTS finished (job PRIMARY KEY);"
                )
                yield database
        except sqlite3.Error as error:
            raise SE2NetError(f"{self.folder / FILE}: {error}") from error


def _not_ours(path: Path) -> str:
    return f"{path} was left as it is, since SE²Net did not write it or it has changed since (--overwrite replaces it)"
