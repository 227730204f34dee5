"""The optional parts of the package, and the line that says how to install a missing one."""

from importlib.util import find_spec

from se2net.errors import SE2NetError

# By extra: each module that it brings, and that module's requirement. A test holds this equal to pyproject.toml.
_EDGE_GUIDED = {"skimage": "scikit-image>=0.24"}
_TORCH = {
    "huggingface_hub": "huggingface_hub>=1.16",
    "timm": "timm>=1.0.21,<2",
    "torch": "torch>=2.8",
    "torchvision": "torchvision>=0.23",
}
_EVALUATE = _EDGE_GUIDED | {"scipy": "scipy>=1.11"}
_PLOT = {"matplotlib": "matplotlib>=3.8"}
_SAM = {"transformers": "transformers>=5.0"}
_LOCK = {"filelock": "filelock>=3.16"}
EXTRAS = {
    "app": _EVALUATE | _LOCK | {"fastapi_offline": "fastapi-offline>=1.7", "gradio": "gradio>=6.34,<7"},
    "clicks": _TORCH | _SAM,
    "edge-guided": _EDGE_GUIDED,
    "evaluate": _EVALUATE,
    "onnx": _TORCH | {"onnxscript": "onnxscript>=0.7"},
    "plot": _EVALUATE | _PLOT,
    "torch": _TORCH,
    "video": {"av": "av>=19"},
    "train": _TORCH
    | _EVALUATE
    | _PLOT
    | _LOCK
    | _SAM
    | {"accelerate": "accelerate>=1.10", "tensorboard": "tensorboard>=2.18"},
}


def missing(extra: str) -> list[str]:
    """The requirements of an extra that are not installed."""
    return [needed for module, needed in EXTRAS[extra].items() if not find_spec(module)]


def require(extra: str, subject: str = "this") -> None:
    """Raise an error that names the command to run, unless an extra's packages are there."""
    if quoted := [f'"{needed}"' for needed in missing(extra)]:
        raise SE2NetError(f'{subject} needs the "{extra}" extra: run `pip install {" ".join(quoted)}`')
