"""Running on a CPU: with ONNX Runtime where a checkpoint has a graph beside it, and with torch where it has none."""

import ctypes
import json
import os
import time
import zlib
from pathlib import Path
from threading import Lock
from weakref import WeakSet

import numpy as np
import onnxruntime
from safetensors import safe_open

from se2net.config import Config
from se2net.extras import require
from se2net.runtime.runner import DetailForward, Model, Runner
from se2net.threads import CORES

MOST_THREADS = 8  # so that a large server's cores are not all taken for one small network


def graph_path(checkpoint: Path, is_detail: bool) -> Path:
    """Where `se2net compile` puts a checkpoint's graph. Its name holds a checksum, so a stale one is never used."""
    checksum = zlib.crc32(checkpoint.read_bytes(), is_detail)
    return checkpoint.with_suffix(f".{checksum:08x}.onnx")


class CpuRunner(Runner):
    def load_model(self, path: Path) -> Model:
        if not (file := graph_path(path, is_detail=False)).exists():
            return _torch_runner(path).load_model(path)
        graph = _Graph(file)

        def forward(pixels: np.ndarray) -> tuple[dict[str, np.ndarray], float]:
            session = graph.session()
            names, start = [output.name for output in session.get_outputs()], time.perf_counter()
            by_output = zip(*(session.run(names, {"pixels": one[None]}) for one in pixels), strict=True)
            return dict(zip(names, map(np.concatenate, by_output), strict=True)), time.perf_counter() - start

        with safe_open(path, "numpy") as checkpoint:
            return Model(Config(**json.loads(checkpoint.metadata()["config"])), forward)

    def load_detail(self, path: Path) -> DetailForward:
        if not (file := graph_path(path, is_detail=True)).exists():
            return _torch_runner(path).load_detail(path)
        graph = _Graph(file)
        return self.in_parts(lambda tiles, coarse: graph.session().run(None, {"tiles": tiles, "coarse": coarse})[0])


class _Graph:
    """An ONNX file, which each process opens when it first needs it."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._session = path.absolute(), Lock(), None
        _graphs.add(self)

    def session(self) -> onnxruntime.InferenceSession:
        with self._lock:
            if self._session is None:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = min(CORES, MOST_THREADS)
                # Spinning threads would take cores from OpenCV and from other photos.
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                self._session = onnxruntime.InferenceSession(self._path, options, ["CPUExecutionProvider"])
            return self._session

    def forget_session(self) -> None:
        """A forked child has none of the session's threads. Freeing it would wait for them, so it is never freed."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
        self._lock, self._session = Lock(), None


_graphs: WeakSet[_Graph] = WeakSet()


def _after_fork() -> None:
    for graph in _graphs:
        graph.forget_session()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_after_fork)


def _torch_runner(path: Path) -> Runner:
    require("torch", f"{path}, a checkpoint with no compiled graph,")
    from se2net.runtime.pytorch import TorchRunner

    return TorchRunner("cpu")
