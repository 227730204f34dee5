"""Where the shipped files are, and how a file is written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# A wheel holds weights/ and examples/ inside the package; a checkout or a Space holds them beside it.
_PACKAGE = Path(__file__).resolve().parent
_HOME = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent
WEIGHTS = _HOME / "weights"
EXAMPLES = _HOME / "examples"


@contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """A place beside `path` to write its contents in. Whatever is still there at the end is deleted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder, since a temporary file would be readable by its owner alone, whatever the umask says.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        yield Path(folder, "data")


def put_in_place(partial: Path, path: Path) -> None:
    """Replace `path` in one step, so that a reader or a crash never meets half of it."""
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def atomic_write(path: Path, data: bytes) -> None:
    with partial_file(path) as partial:
        partial.write_bytes(data)
        put_in_place(partial, path)
