"""The server's temporary files: uploads, and results that wait to be downloaded."""

import os
import secrets
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Storage:
    root: Path
    max_seconds: float = 30 * 60  # since a file was last used
    max_bytes: int = 2_000_000_000

    def new_folder(self) -> Path:
        """Its name cannot be guessed, and Gradio serves a file only to someone who knows its path."""
        return Path(tempfile.mkdtemp(prefix=secrets.token_hex(16), dir=self.root))

    def keep(self, path: Path) -> None:
        """Count a file as used now."""
        if path.is_relative_to(self.root):
            os.utime(path)

    def sweep(self) -> None:
        """Delete files that have expired, then the oldest until the rest fit, then folders long empty."""
        found = []
        for path in self.root.rglob("*"):
            with suppress(FileNotFoundError):
                found.append((path.stat(), path))
        total, oldest = 0, time.time() - self.max_seconds
        for status, path in sorted(found, key=lambda entry: -entry[0].st_mtime):
            with suppress(OSError):  # gone since, in use, or a folder that is not empty
                if not path.is_dir():
                    total += status.st_size
                    if status.st_mtime < oldest or total > self.max_bytes:
                        path.unlink()
                elif status.st_mtime < oldest:
                    path.rmdir()
