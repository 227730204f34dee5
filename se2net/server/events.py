"""What the page's listeners share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import gradio as gr

from se2net.errors import SE2NetError
from se2net.server.choices import Choices
from se2net.server.controls import Parts

QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
INSTANT: dict[str, Any] = QUIET | {"concurrency_limit": None, "trigger_mode": "always_last"}
# Previews, full-size files and batches each have their own workers: memory is bounded, and none waits for another.
FULL_SIZE: dict[str, Any] = {"concurrency_id": "full size", "concurrency_limit": 1}


def chosen(parts: Parts, values: dict[Any, Any]) -> Choices:
    return Choices(**{name: values[control] for name, control in parts.controls.items()})


def in_browser(event: Callable[..., Any], script: str, inputs: Any = None, outputs: Any = None) -> None:
    event(None, inputs, outputs, js=script, **QUIET)


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except SE2NetError as error:  # Gradio shows a message as HTML, and this one may hold a file's name
        raise gr.Error(escape(str(error), quote=False), print_exception=False) from None
