"""The record of what we wrote in a folder. It decides which files may be replaced, and a stopped run resumes by it.

docs/formats.md has its layout.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from se2net.errors import SE2NetError
from se2net.files import atomic_write, put_in_place

FILE = ".se2net.sqlite"
WAIT_SECONDS = 4  # for another run, which holds the record only while it writes one file
TABLES = """
    CREATE TABLE IF NOT EXISTS written (name, contents, job, PRIMARY KEY (name, contents, job));
    CREATE INDEX IF NOT EXISTS by_job ON written (job);
    CREATE TABLE IF NOT EXISTS finished (job PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS origins (job PRIMARY KEY, place, photo, mended);
"""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """`digest` of a file's contents, which may be too many for the memory."""
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while part := file.read(2**20):
            hashed.update(part)
    return hashed.hexdigest()[:32]


class Origin(NamedTuple):
    """What a result is made from. A photo stays the same photo when it is moved, or when it is edited in place."""

    job: str  # a hash of all that decides the result
    place: str | None  # a hash of the photo's path; a pipe has none
    photo: str  # a hash of its file's contents
    mended: bool  # a person gave a box, points or a mask

    def has_photo_of(self, other: "Origin") -> bool:
        return self.photo == other.photo or (self.place is not None and self.place == other.place)


class MendedIsKept(SE2NetError):
    """A mended result is in the way of an unmended one of the same photo. That is no failure."""


class RecordFault(Exception):
    """The record cannot be used. It is no SE2NetError, because it must end the run and not fail one photo."""


class Record:
    """It holds hashes, and no names or pixels."""

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self.folder, self.overwrite = folder.resolve(), overwrite
        self._own_turn = Lock()  # so that a run's threads never use up the wait on each other

    def is_ours(self, path: Path) -> bool:
        """Whether we wrote this file, and it has not changed since."""
        if not (path.is_relative_to(self.folder) and (self.folder / FILE).exists()):
            return False
        with self._database() as database:
            return bool(self._origins(database, path))

    def is_done(self, target: Path, job: str) -> bool:
        """Whether this very job wrote a file or a folder of files, which is still as it was left."""
        if not (target.exists() and (self.folder / FILE).exists()):
            return False
        with self._database() as database:
            written = set(database.execute("SELECT name, contents FROM written WHERE job = ?", [job]))
            finished = database.execute("SELECT 1 FROM finished WHERE job = ?", [job]).fetchone()
        paths = target.iterdir() if target.is_dir() else [target]
        return bool(finished) and written <= {self._row(path) for path in paths if path.is_file()}

    def check(self, target: Path, origin: Origin, is_folder: bool) -> None:
        """Refuse a file, or a folder of results, that may not be replaced, before work is spent on it."""
        paths = list(filter(self.is_ours, target.glob("*"))) if is_folder else [target]
        for path in filter(os.path.lexists, paths):
            with self._database() as database:
                self._check(database, path, origin)

    def write(self, path: Path, data: bytes | Path, origin: Origin) -> None:
        """Write a file, or move a finished one into its place, unless that would destroy another."""
        name, job = self._name(path), origin.job
        contents = digest(data) if isinstance(data, bytes) else file_digest(data)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._database() as database:
            # Noted first, so that no crash leaves a file of ours unknown.
            database.execute("INSERT OR IGNORE INTO written VALUES (?, ?, ?)", [name, contents, job])
            database.execute("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, ?)", origin)
            database.execute("DELETE FROM finished WHERE job = ?", [job])
            database.commit()
            database.execute("BEGIN IMMEDIATE")  # other runs into this folder wait here
            if os.path.lexists(path):
                self._check(database, path, origin)
            if isinstance(data, bytes):
                atomic_write(path, data)
            else:
                put_in_place(data, path)
            database.execute("DELETE FROM written WHERE name = ? AND job = ? AND contents != ?", [name, job, contents])

    def finish(self, job: str) -> None:
        with self._database() as database:
            database.execute("INSERT OR IGNORE INTO finished VALUES (?)", [job])

    def _check(self, database: sqlite3.Connection, path: Path, new: Origin) -> None:
        if self.overwrite:
            return
        origins = self._origins(database, path)
        same = [old for old in origins if new.has_photo_of(old)]
        if any(new.mended or not old.mended for old in same):
            return
        if same:
            raise MendedIsKept(f"{path} was kept, since it was mended (--overwrite replaces it)")
        if not origins:
            cause = "SE²Net did not write it or it has changed since"
        elif any(old.photo for old in origins):
            cause = "it is the result of another photo"
        else:
            cause = "the older SE²Net that wrote it did not record from which photo"
        raise SE2NetError(f"{path} was left as it is, since {cause} (--overwrite replaces it)")

    def _origins(self, database: sqlite3.Connection, path: Path) -> list[Origin]:
        """Of every job that made the file as it is now. Version 1 of the record knows only the job."""
        query = "SELECT contents, job, place, photo, mended FROM written LEFT JOIN origins USING (job) WHERE name = ?"
        rows = database.execute(query, [self._name(path)]).fetchall()
        now = file_digest(path) if rows and path.is_file() else None
        return [Origin(*origin) for contents, *origin in rows if contents == now]

    def _name(self, path: Path) -> str:
        return digest(os.fsencode(path.relative_to(self.folder).as_posix()))

    def _row(self, path: Path) -> tuple[str, str]:
        return self._name(path), file_digest(path)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        file = self.folder / FILE
        try:
            with self._own_turn, closing(sqlite3.connect(file, timeout=WAIT_SECONDS)) as database, database:
                database.executescript(TABLES)
                yield database
        except sqlite3.Error as error:
            raise RecordFault(f"{file}, the record of this folder's results, {_remedy(error)}") from error


def _remedy(error: sqlite3.Error) -> str:
    if "locked" in str(error):
        return (
            "is locked. Let the program that holds it end, or write to another folder. "
            "On an SMB share it can look locked always: mount the share with the option nobrl"
        )
    if type(error) is sqlite3.DatabaseError:  # its subclasses are the faults that are not damage
        return f"is damaged ({error}). Delete it, and run again with --overwrite to replace the results there"
    return f"cannot be used ({error}). Check that the folder can be written and has room"
