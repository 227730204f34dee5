"""Start the server: its models, its limits and its temporary files."""

import os
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import se2net
from se2net.errors import SE2NetError
from se2net.files import EXAMPLES
from se2net.hub import DEFAULT_MODEL, label, locate, shipped

if TYPE_CHECKING:
    from se2net.predictor import Predictor
    from se2net.runtime import Runner

SCRIPTS = "page.js", "edit.js", "editor.js", "review.js", "upload.js"
ZEROGPU_PREVIEWS = 8  # at one time: most of them only wait for a GPU


def serve(
    models: Sequence[str], detail_model: str | None, device: str | None, host: str | None, port: int | None
) -> None:
    """Serve until interrupted. Visitors choose among `models` and the shipped ones, and can load no other."""
    if zerogpu := bool(os.getenv("SPACES_ZERO_GPU")):
        import_module("spaces")  # before anything asks torch about CUDA
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

    import gradio as gr
    from starlette.middleware import Middleware

    from se2net.runtime import CpuRunner, pick_runner
    from se2net.server import access
    from se2net.server.http import QUEUE_SIZE, CutoutRoute
    from se2net.server.page import build_page
    from se2net.server.routes import STATIC, small_routes
    from se2net.server.state import AppState
    from se2net.server.storage import MAX_UPLOAD_BYTES, Storage, own_folder

    runner = import_module("se2net.runtime.zerogpu").ZeroGpuRunner(device) if zerogpu else pick_runner(device)
    if (secret := os.getenv(access.VARIABLE)) == "":
        raise SE2NetError(f"{access.VARIABLE} is set but empty: give it a value, or unset it to serve with no login")
    names = offered(models)
    loaders = {name: partial(_load, name, model, runner, detail_model, not zerogpu) for name, model in names.items()}
    # On ZeroGPU, each frame of a clip would wait for a GPU and spend the visitor's quota.
    on_cpu = {name: partial(_load, name, model, CpuRunner(), detail_model, False) for name, model in names.items()}

    with own_folder(Path(os.getenv("GRADIO_TEMP_DIR") or tempfile.gettempdir())) as folder:
        os.environ["GRADIO_TEMP_DIR"] = str(folder)
        state = AppState(loaders, Storage(folder), on_cpu if zerogpu else None)
        # A faulty file must stop the launch, and ZeroGPU takes its weights only at start.
        early = [name for name, model in names.items() if zerogpu or model in (models or [DEFAULT_MODEL])]
        deepest = max(state.predictor(name).config.stages for name in early)
        state.start_sweeping()

        gr.set_static_paths([EXAMPLES])
        page = build_page(state, deepest, ZEROGPU_PREVIEWS if zerogpu else 1).queue(max_size=QUEUE_SIZE, api_open=False)
        # The default theme fetches its fonts from Google.
        theme = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"])
        scripts = "".join((STATIC / name).read_text(encoding="utf-8") for name in SCRIPTS)
        page.launch(
            server_name=host,
            server_port=port,
            app_kwargs={
                "routes": [CutoutRoute(state, lambda: len(page._queue)).route, *small_routes(bool(secret))],
                "middleware": [Middleware(access.RequireSecret, secret)] if secret else [],
            },
            max_file_size=MAX_UPLOAD_BYTES,
            state_session_capacity=100,  # Gradio keeps the last panels that it sent to each visitor
            theme=theme.set(body_text_color_subdued="*neutral_500", checkbox_border_color_dark="*neutral_400"),
            css_paths=STATIC / "page.css",
            head=f"<script>const MAX_UPLOAD_BYTES = {MAX_UPLOAD_BYTES};{scripts}</script>",
            i18n=gr.I18n(en={"common.upload": "Add more photos"}),  # Gradio has no text for that button
            footer_links=["api"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )


def offered(models: Sequence[str]) -> dict[str, str]:
    """Models by the name that visitors see, which never shows the server's folders."""
    names: dict[str, str] = {}
    for model in dict.fromkeys([*models, DEFAULT_MODEL, *shipped()]):
        locate(model)
        name = label(model)
        names[f"{name} ({len(names) + 1})" if name in names else name] = model
    return names


def _load(name: str, model: str, runner: "Runner", detail_model: str | None, warm_up: bool) -> "Predictor":
    predictor = se2net.load(model, runner, detail_model)
    predictor.name = name
    if warm_up:  # the first pass is slow, and should not be shown as the network's time
        predictor.predict(EXAMPLES / "cat.jpg")
    return predictor
