"""Every input of every event is checked here, before Gradio acts on it.

Gradio checks a file's path only in payloads that carry "meta", decodes base64 images with all of Pillow's
formats, and downloads URLs. So it is never shown a file: handlers get a checked path, and `read_photo` opens it.
"""

import base64
import binascii
from pathlib import Path
from typing import Any

import gradio as gr

from se2net.files import EXAMPLES
from se2net.server.storage import MAX_UPLOAD_BYTES, Storage

NOT_UPLOADED = "a file must be uploaded, or sent as base64: this server opens no path and fetches no URL"


class GuardedBlocks(gr.Blocks):
    storage: Storage

    async def preprocess_data(self, block_fn: Any, inputs: list[Any], *args: Any, **kwargs: Any) -> list[Any]:
        files, plain = {}, []
        for i, block in enumerate(block_fn.inputs):
            value = inputs[i] if i < len(inputs) else block.value  # so that optional arguments are optional over HTTP
            if isinstance(block, gr.Image | gr.File):
                files[i], value = self._files(block, value), None
            elif isinstance(value, dict | list):
                raise gr.Error(f"{block.label or 'this input'} takes a plain value", print_exception=False)
            elif value is None and isinstance(block, gr.Radio | gr.Textbox):
                value = block.value
            elif isinstance(block, gr.Slider):  # its box fires on every key, so a number may be half typed
                value = min(max(value, block.minimum), block.maximum) if isinstance(value, int | float) else block.value
            plain.append(value)
        values = await super().preprocess_data(block_fn, plain, *args, **kwargs)
        return [files.get(i, value) for i, value in enumerate(values)]

    def _files(self, block: gr.Image | gr.File, payload: object) -> str | list[str] | None:
        if payload is None:
            return None
        if isinstance(block, gr.File) and block.file_count == "multiple" and isinstance(payload, list):
            return [self._file(item) for item in payload]
        return self._file(payload)

    def _file(self, payload: object) -> str:
        path, url = (payload.get("path"), payload.get("url")) if isinstance(payload, dict) else (None, None)
        if isinstance(url, str) and url.startswith("data:"):
            return self._store(url.partition(",")[2])
        if isinstance(path, str) and "\0" not in path and is_allowed(Path(path), self.storage):
            return path
        raise gr.Error(NOT_UPLOADED, print_exception=False)

    def _store(self, encoded: str) -> str:
        if len(encoded) * 3 // 4 > MAX_UPLOAD_BYTES:
            raise gr.Error(f"image: larger than the limit of {MAX_UPLOAD_BYTES // 10**6} MB", print_exception=False)
        try:
            data = base64.b64decode(encoded)
        except (binascii.Error, ValueError):
            raise gr.Error("image: its base64 is damaged", print_exception=False) from None
        (path := self.storage.new_folder() / "image").write_bytes(data)
        return str(path)


def is_allowed(path: Path, storage: Storage) -> bool:
    """Whether a path lies among the uploads or the examples, both as it is written and once links are followed."""
    homes = storage.root, EXAMPLES.resolve()
    return ".." not in path.parts and any(path.is_relative_to(h) and path.resolve().is_relative_to(h) for h in homes)
