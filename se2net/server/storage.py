"""The server's temporary files: uploads, and results that wait to be downloaded."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

PREFIX, LOCK = "se2net-server-", ".lock"
MAX_UPLOAD_BYTES = 100_000_000
MAX_CLIP_FRAMES, MAX_CLIP_SIDE = 600, 4096


@dataclass(frozen=True)
class Storage:
    root: Path
    max_seconds: float = 30 * 60  # since a file was last used
    max_bytes: int = 2_000_000_000
    _held: list[Sequence[Path]] = field(default_factory=list)

    def new_folder(self) -> Path:
        """Its name cannot be guessed, and Gradio serves a file only to someone who knows its path."""
        return Path(tempfile.mkdtemp(prefix=secrets.token_hex(16), dir=self.root))

    @contextmanager
    def hold(self, *paths: Path) -> Iterator[None]:
        """Keep files and folders from being swept while they are in use, and count them as used now."""
        self._held.append(paths)
        try:
            for path in paths:
                if path.resolve().is_relative_to(self.root):
                    with suppress(FileNotFoundError):
                        os.utime(path)
            yield
        finally:
            self._held.remove(paths)

    def sweep(self) -> None:
        """Delete files that have expired, then the oldest until the rest fit, then folders long empty."""
        found = []
        for path in self.root.rglob("*"):
            with suppress(FileNotFoundError):
                found.append((path.stat(), path))
        held = {self.root / LOCK, *(path for paths in list(self._held) for path in paths)}
        total, oldest = 0, time.time() - self.max_seconds
        for status, path in sorted(found, key=lambda entry: -entry[0].st_mtime):
            total += 0 if path.is_dir() else status.st_size
            if path in held or path.parent in held:
                continue
            with suppress(OSError):  # gone since, in use, or a folder that is not empty
                if path.is_dir():
                    if status.st_mtime < oldest:
                        path.rmdir()
                elif status.st_mtime < oldest or total > self.max_bytes:
                    path.unlink()


@contextmanager
def own_folder(parent: Path) -> Iterator[Path]:
    """Make a folder that no other user can read, and that goes when the server does. Clear those of killed servers."""
    parent.mkdir(parents=True, exist_ok=True)
    for lock in parent.glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError):  # its server lives, or it is another user's
            with FileLock(lock, blocking=False):
                pass
            shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent) as folder, FileLock(Path(folder, LOCK)):
        yield Path(folder).resolve()
