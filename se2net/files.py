"""Where the shipped files are, and how a file is written."""

import hashlib
import os
from pathlib import Path

# A wheel holds weights/ and examples/ inside the package; a checkout or a Space holds them beside it.
_PACKAGE = Path(__file__).resolve().parent
_HOME = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent
WEIGHTS = _HOME / "weights"
EXAMPLES = _HOME / "examples"


def atomic_write(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that a reader or a crash never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The same name each time, so that a second try replaces what a killed process left.
    partial = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
