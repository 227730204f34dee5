"""From a model's name to its checkpoint file."""

import os
import re
from pathlib import Path

from se2net.errors import SE2NetError
from se2net.extras import require
from se2net.files import WEIGHTS

DEFAULT_MODEL = "dinov2"
SUFFIX = ".safetensors"
DETAIL = WEIGHTS / f"detail{SUFFIX}"
HUB_FILE = "model" + SUFFIX


def shipped() -> list[str]:
    """The shipped models' names. The detail stage is not a model by itself."""
    return sorted(path.stem for path in WEIGHTS.glob("*" + SUFFIX) if path != DETAIL)


def locate(model: str | os.PathLike[str]) -> Path:
    """A shipped name, a file, or a Hugging Face repo id, tried in that order. Only a repo id uses the network."""
    if model in (*shipped(), DETAIL.stem):
        return WEIGHTS / f"{model}{SUFFIX}"
    path = Path(model).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        raise SE2NetError(f"{path}: a folder; give the {SUFFIX} file in it")
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and path.suffix != SUFFIX:
        return _download(model)
    raise SE2NetError(f"{model}: no such file, and not a shipped model ({', '.join(shipped())}) or a repo id")


def label(model: str | os.PathLike[str]) -> str:
    """A model's name for others to see, which never shows this computer's folders."""
    path = Path(model).expanduser()
    return path.name if model not in shipped() and path.is_file() else os.fspath(model)


def _download(repo: str) -> Path:
    require("torch", f"{repo} is no file here, and a Hugging Face repo")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, HUB_FILE))
    except Exception as error:  # the Hub's errors and its HTTP library's share no base class
        cause = " ".join(str(error).split())[:200]
        raise SE2NetError(f"{repo}: no such file, and no {HUB_FILE} from a repo of that id ({cause})") from error
