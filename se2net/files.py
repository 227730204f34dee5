"""Where the shipped files are, and how a file is written."""

import os
import tempfile
from pathlib import Path

# A wheel holds weights/ and examples/ inside the package; a checkout or a Space holds them beside it.
_PACKAGE = Path(__file__).resolve().parent
_HOME = _PACKAGE if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent
WEIGHTS = _HOME / "weights"
EXAMPLES = _HOME / "examples"


def atomic_write(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that a reader or a crash never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder, since a temporary file would be readable by its owner alone, whatever the umask says.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        partial = Path(folder, "data")
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
