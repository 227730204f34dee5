"""Start the page: its models, its limits and its temporary files."""

import os
import tempfile
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

import se2net
from se2net.files import EXAMPLES
from se2net.hub import DEFAULT_MODEL, locate, shipped

HERE = Path(__file__).parent
QUEUE_SIZE = 40


def serve(
    models: Sequence[str] = (), device: str | None = None, host: str | None = None, port: int | None = None
) -> None:
    """Serve until interrupted. Visitors choose among `models` and the shipped ones, and can load no other."""
    # On ZeroGPU, `spaces` must be imported before anything asks torch about CUDA.
    spaces = import_module("spaces") if os.getenv("SPACES_ZERO_GPU") else None
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

    import gradio as gr

    from se2net.image import MAX_UPLOAD_BYTES
    from se2net.server.page import build_page
    from se2net.server.state import AppState
    from se2net.server.storage import Storage

    predictors = {label: se2net.load(path, device) for label, path in offered(models).items()}
    for predictor in predictors.values():
        if spaces:
            predictor.forward = spaces.GPU(duration=10)(_plain(predictor.forward))  # type: ignore[method-assign]
        else:  # the first pass is slow, and should not be a visitor's
            predictor.forward([np.zeros((predictor.config.size, predictor.config.size, 3), np.uint8)])

    # A folder of this server's own: no other user of the computer can read it, and it goes when the server does.
    with tempfile.TemporaryDirectory(prefix="se2net-", dir=os.getenv("GRADIO_TEMP_DIR")) as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        state = AppState(predictors, Storage(Path(folder)))
        state.start_sweeping()
        # The default theme fetches its fonts from Google.
        theme = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"])
        gr.set_static_paths([EXAMPLES])
        build_page(state).queue(max_size=QUEUE_SIZE, api_open=False).launch(
            server_name=host,
            server_port=port,
            max_file_size=MAX_UPLOAD_BYTES,
            state_session_capacity=100,  # Gradio keeps the last panels that it sent to each visitor
            theme=theme.set(body_text_color_subdued="*neutral_500"),
            css_paths=HERE / "page.css",
            head=f"<script>{(HERE / 'page.js').read_text(encoding='utf-8')}</script>",
            footer_links=["api"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )


def offered(models: Sequence[str]) -> dict[str, Path]:
    """Checkpoints by the label that visitors see, which never shows the server's folders."""
    labels: dict[str, Path] = {}
    for model in dict.fromkeys([*models, DEFAULT_MODEL, *shipped()]):
        path = locate(model)
        label = model if model in shipped() else path.name if Path(model).expanduser() == path else model
        labels[f"{label} ({len(labels) + 1})" if label in labels else label] = path
    return labels


def _plain(run: Callable) -> Callable:
    """A function in place of a bound method, so that the worker is sent the inputs and not the predictor."""
    return lambda inputs: run(inputs)
