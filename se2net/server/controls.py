"""Small pieces of the layout, and the options' controls, of which one photo, a batch and a clip each have a set."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from se2net.refine.crf import HOW_TO_INSTALL, is_installed

Controls = dict[str, Any]
ABOUT_MODELS = (
    "dinov2 is the most accurate, and mobile the quickest. resnet50 is the paper's own network, briefly trained."
)


@dataclass
class Parts:
    controls: Controls = field(default_factory=dict)  # of one photo, by field of Choices
    batch: Controls = field(default_factory=dict)  # by field of Options
    clip: Controls = field(default_factory=dict)  # likewise
    panels: dict[str, gr.HTML] = field(default_factory=dict)
    tabs: dict[str, gr.Tab] = field(default_factory=dict)
    revealed: list[tuple[Any, tuple[object, ...], gr.Column]] = field(default_factory=list)
    others: Controls = field(default_factory=dict)

    @contextmanager
    def shown_when(self, control: Any, *values: object) -> Iterator[None]:
        with gr.Column(visible=False) as group:
            yield
        self.revealed.append((control, values, group))


def upload(**options: Any) -> gr.Image:
    """An image input. guard.py hands its file over unopened."""
    return gr.Image(type="filepath", image_mode=None, elem_classes="se-upload", buttons=[], **options)


def slider(label: str, least: float, most: float, step: float, default: float, **options: Any) -> gr.Slider:
    return gr.Slider(least, most, default, step=step, label=label, buttons=[], min_width=260, **options)


def store(name: str) -> gr.HTML:
    """A hidden value that the browser's scripts set, as se2net.stores[name](value)."""
    connect = f"se2net.connect('{name}', value => {{ props.value = value }})"
    return gr.HTML("", html_template="", js_on_load=connect, elem_classes="se-store")


def model(controls: Controls, models: list[str], **options: Any) -> None:
    controls["model"] = gr.Radio(models, value=models[0], label="Model", info=ABOUT_MODELS, **options)


def toggles(controls: Controls) -> None:
    with gr.Row(elem_classes="se-toggles"):
        controls["detail"] = gr.Checkbox(True, label="Detail", info="Find hair and thin parts", min_width=100)
        info = "Conditional random field: snap to colours" if is_installed() else HOW_TO_INSTALL
        controls["crf"] = gr.Checkbox(False, label="CRF", info=info, interactive=is_installed(), min_width=100)
        controls["edge_guided"] = gr.Checkbox(False, label="Edge-guided", info="Tidy along the edge map", min_width=130)


def largest(controls: Controls) -> None:
    controls["largest"] = gr.Checkbox(label="Keep only the largest object")


def cutout_options(parts: Parts, controls: Controls, prefix: str = "") -> None:
    """`prefix` keeps the sets' element ids apart."""
    with gr.Accordion("Cut-out options", open=False):
        kinds = ["Transparent", "Colour", "Blurred", "Picture"]
        controls["background"] = gr.Radio(kinds, value=kinds[0], label="Background")
        with parts.shown_when(controls["background"], "Colour"):
            controls["colour"] = gr.ColorPicker("#ffffff", label="Background colour", elem_id=f"{prefix}colour")
        with parts.shown_when(controls["background"], "Picture"):
            label = "Background picture"
            controls["picture"] = upload(label=label, sources=["upload"], height=180, elem_id=f"{prefix}picture")
        with gr.Row():
            controls["crop"] = gr.Checkbox(label="Crop and frame", min_width=130)
            controls["shadow"] = gr.Checkbox(label="Shadow", min_width=100)
            controls["hard"] = gr.Checkbox(label="Hard edge", min_width=100)
            controls["invert"] = gr.Checkbox(label="Invert", min_width=100)
        with parts.shown_when(controls["crop"], True), gr.Row():
            controls["size"] = gr.Textbox(label="Canvas size", placeholder="Such as 2000x2000", max_lines=1)
            controls["margin"] = slider("Margin, as % of the canvas", 0, 40, 1, 0)
            controls["centre"] = gr.Checkbox(label="Centre even what the photo's frame cut", min_width=260)
        with parts.shown_when(controls["hard"], True):
            controls["threshold"] = slider("Threshold of the hard edge", 0.05, 0.95, 0.05, 0.5)
        with gr.Row():
            controls["grow"] = slider("Grow or shrink, px", -50, 50, 1, 0)
            controls["feather"] = slider("Feather, px", 0, 50, 1, 0)
        with gr.Row():
            controls["outline"] = slider("Sticker outline, px", 0, 100, 1, 0)
            controls["outline_colour"] = gr.ColorPicker("#ffffff", label="Outline colour", min_width=260)
        if "format" in controls:  # a clip has formats of its own
            return
        controls["format"] = gr.Radio([("PNG", "png"), ("WebP", "webp"), ("JPEG", "jpg")], value="png", label="Format")
        with parts.shown_when(controls["format"], "webp", "jpg"):
            controls["quality"] = gr.Radio([("Best", 0), ("90", 90), ("80", 80), ("60", 60)], value=0, label="Quality")
