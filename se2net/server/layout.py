"""Where every control and panel is. page.py says what they do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from se2net.extras import missing
from se2net.figures.maps import SHADINGS
from se2net.files import EXAMPLES
from se2net.refine import BOTH, CRF, EDGE_GUIDED, FUSION
from se2net.refine.crf import HOW_TO_INSTALL, CrfSettings, is_installed
from se2net.refine.edge_guided import EdgeSettings
from se2net.result import step_names
from se2net.server.markup import notice, panel
from se2net.server.panels import NO_PHOTO
from se2net.settings import DETAIL

PHOTOS = sorted(map(str, EXAMPLES.glob("*.jpg")))
LEAFLET = '<link rel="stylesheet" href="leaflet/leaflet.css"><script src="leaflet/leaflet.js"></script>'
START_EDITOR = "se2net.startEditor(element.querySelector('#editor'))"
SHIPPED_STAGES = 3
ABOUT_MODELS = (
    "dinov2 is the most accurate, and mobile the quickest. resnet50 is the paper's own network, briefly trained."
)
TOOLS = {  # page.css shows Add and Remove where SAM can be had, and otherwise Keep object and Drop object
    "Off": "none",
    "Remove": "exclude",
    "Add": "include",
    "Drop object": "drop",
    "Keep object": "keep",
    "Box": "box",
    "Erase brush": "erase",
    "Keep brush": "paint",
}
NO_SAM = 'Clicks that tell touching objects apart need the "clicks" extra.'
# A field of CrfSettings: its label, least, most and step.
CRF_SLIDERS: dict[str, tuple[str, float, float, float]] = {
    "colour_weight": ("Colour weight", 0, 20, 0.5),
    "colour_range": ("Colour range", 1, 40, 1),
    "colour_distance": ("Colour distance", 5, 150, 5),
    "smooth_weight": ("Smoothing weight", 0, 20, 0.5),
    "smooth_distance": ("Smoothing distance", 1, 10, 0.5),
}
REFINEMENT_CONTROLS = (*CRF_SLIDERS, "iterations", "box", "edge_threshold")


@dataclass
class Parts:
    controls: dict[str, Any] = field(default_factory=dict)  # by field of Choices
    panels: dict[str, gr.HTML] = field(default_factory=dict)
    tabs: dict[str, gr.Tab] = field(default_factory=dict)
    revealed: list[tuple[str, tuple[object, ...], gr.Column]] = field(default_factory=list)
    others: dict[str, Any] = field(default_factory=dict)


def lay_out(models: list[str], stages: int) -> Parts:
    parts = Parts()
    gr.HTML("<h1>SE²Net</h1><p>Find a photo's main object, and see how the network found it.</p>", elem_id="title")
    with gr.Tabs():
        with gr.Tab("One photo"):
            with gr.Row():
                with gr.Column():
                    _photo(parts, models)
                with gr.Column():
                    _result(parts)
                    _cutout_options(parts)
            _inspector(parts, models, max(stages, SHIPPED_STAGES))
        with gr.Tab("Many photos"):
            _many(parts)
    for name in ("edits", "spot", "view"):  # values that the browser's scripts set
        connect = f"se2net.connect('{name}', value => {{ props.value = value }})"
        parts.controls[name] = gr.HTML("", html_template="", js_on_load=connect, elem_classes="se-store")
    return parts


def upload(**options: Any) -> gr.Image:
    """An image input. guard.py hands its file over unopened."""
    return gr.Image(type="filepath", image_mode=None, elem_classes="se-upload", buttons=[], **options)


def _photo(parts: Parts, models: list[str]) -> None:
    photo = parts.controls["photo"] = upload(label="Photo", elem_id="photo")
    samples = [[path] for path in PHOTOS]
    parts.others["examples"] = gr.Dataset(
        components=[photo], samples=samples, type="index", label="Examples", elem_id="examples"
    )
    parts.controls["model"] = gr.Radio(models, value=models[0], label="Model", info=ABOUT_MODELS, elem_id="model")


def _result(parts: Parts) -> None:
    controls, crf = parts.controls, is_installed()
    with gr.Column(elem_id="workspace"):
        gr.HTML('<div id="editor" hidden></div>', head=LEAFLET, js_on_load=START_EDITOR, apply_default_css=False)
        _panel(parts, "result")
        _fixing(parts)
    with gr.Row(elem_id="toggles"):
        controls["detail"] = gr.Checkbox(True, label="Detail", info="Find hair and thin parts", min_width=100)
        info = "Conditional random field: snap to colours" if crf else HOW_TO_INSTALL
        controls["crf"] = gr.Checkbox(False, label="CRF", info=info, interactive=crf, min_width=100)
        controls["edge_guided"] = gr.Checkbox(False, label="Edge-guided", info="Tidy along the edge map", min_width=130)
    with gr.Row():
        _download(parts, "cutout", "Download cut-out", variant="primary")
        _download(parts, "mask", "Download mask")


def _fixing(parts: Parts) -> None:
    controls, others = parts.controls, parts.others
    with gr.Accordion("Choose and fix", open=False, elem_id="fixing") as others["fixing"]:
        controls["tool"] = gr.Radio(list(TOOLS.items()), value="none", label="Tool", container=False, elem_id="tool")
        with gr.Row(elem_id="history"):
            others["undo"] = gr.Button("Undo", size="md", min_width=70)
            others["clear"] = gr.Button("Clear", size="md", min_width=70)
            controls["ghost"] = gr.Checkbox(True, label="Show removed", container=False, min_width=110)
        with _shown_when(parts, "tool", "paint", "erase"):
            others["brush"] = _slider("Brush width on screen, px", 2, 120, 1, 24, elem_id="brush", interactive=True)
        others["sam"] = gr.HTML(notice(NO_SAM, error=True) if missing("clicks") else "", elem_id="sam", js_on_load=None)
        controls["largest"] = gr.Checkbox(label="Keep only the largest object")
        controls["mask"] = gr.File(label="Use a mask corrected elsewhere", height=120, elem_id="own-mask")


def _cutout_options(parts: Parts) -> None:
    controls = parts.controls
    with gr.Accordion("Cut-out options", open=False):
        kinds = ["Transparent", "Colour", "Blurred", "Picture"]
        controls["background"] = gr.Radio(kinds, value=kinds[0], label="Background")
        with _shown_when(parts, "background", "Colour"):
            controls["colour"] = gr.ColorPicker("#ffffff", label="Background colour", elem_id="colour")
        with _shown_when(parts, "background", "Picture"):
            controls["picture"] = upload(label="Background picture", sources=["upload"], height=180, elem_id="picture")
        with gr.Row():
            controls["crop"] = gr.Checkbox(label="Crop and frame", min_width=130)
            controls["shadow"] = gr.Checkbox(label="Shadow", min_width=100)
            controls["hard"] = gr.Checkbox(label="Hard edge", min_width=100)
        with _shown_when(parts, "crop", True), gr.Row():
            controls["size"] = gr.Textbox(label="Canvas size", placeholder="Such as 2000x2000", max_lines=1)
            controls["margin"] = _slider("Margin, as % of the canvas", 0, 40, 1, 0)
        with _shown_when(parts, "hard", True):
            controls["threshold"] = _slider("Threshold of the hard edge", 0.05, 0.95, 0.05, 0.5)
        controls["format"] = gr.Radio([("PNG", "png"), ("WebP", "webp"), ("JPEG", "jpg")], value="png", label="Format")
        with _shown_when(parts, "format", "webp", "jpg"):
            controls["quality"] = gr.Radio([("Best", 0), ("90", 90), ("80", 80), ("60", 60)], value=0, label="Quality")


def _inspector(parts: Parts, models: list[str], stages: int) -> None:
    controls, tabs = parts.controls, parts.tabs
    steps = [*step_names(stages), CRF, EDGE_GUIDED, BOTH, DETAIL]
    controls["tab"] = gr.Textbox("stages", visible=False)
    with gr.Tabs(elem_id="inspector"):
        with gr.Tab("Stages") as tabs["stages"]:
            _panel(parts, "diagram", "")
            with gr.Row(elem_id="over-stages"):
                controls["shading"] = gr.Radio(list(SHADINGS), value=SHADINGS[0], label="Show maps as", min_width=300)
                _download(parts, "figure", "Download figure")
                _download(parts, "raw_maps", "Download maps")
            _panel(parts, "stages")
        with gr.Tab("What changed") as tabs["changes"]:
            with gr.Row():
                controls["before"] = gr.Radio(steps, value=steps[0], label="From", elem_id="before", min_width=300)
                controls["after"] = gr.Radio(steps, value=FUSION, label="To", elem_id="after", min_width=300)
            _panel(parts, "changes")
        with gr.Tab("Refinement") as tabs["refinement"]:
            _refinement(parts)
        with gr.Tab("Detail stage") as tabs["detail"]:
            _panel(parts, "detail")
        with gr.Tab("Against the truth") as tabs["truth"]:
            controls["truth"] = gr.File(label="Ground-truth mask", height=120, elem_id="truth-mask")
            _panel(parts, "truth")
        with gr.Tab("Compare models") as tabs["compare"]:
            controls["other_model"] = gr.Radio(models, value=models[:2][-1], label="Compare with", elem_id="other")
            _panel(parts, "compare")


def _refinement(parts: Parts) -> None:
    controls = parts.controls
    _panel(parts, "crf")
    with gr.Row(elem_classes="se-sliders"):
        controls |= {name: _slider(*slider, getattr(CrfSettings, name)) for name, slider in CRF_SLIDERS.items()}
        controls["iterations"] = gr.Radio([1, 2, 5, 10], value=1, label="CRF iterations", min_width=260)
    _panel(parts, "voting", "")
    with gr.Row(elem_classes="se-sliders"):
        sides = [3, 5, 7, 11, 21]
        controls["box"] = gr.Radio(sides, value=EdgeSettings.box, label="Box size", min_width=260, elem_id="box")
        controls["edge_threshold"] = _slider("Edge threshold", 0.05, 0.95, 0.05, EdgeSettings.threshold)
    parts.others["reset"] = gr.Button("Reset these settings", size="md")


def _many(parts: Parts) -> None:
    others = parts.others
    gr.Markdown("These use the model, toggles and cut-out options chosen under **One photo**.")
    with gr.Row():
        with gr.Column():
            others["photos"] = gr.File(label="Photos", file_count="multiple", height=260, elem_id="photos")
            gr.HTML('<p id="left-out" role="alert"></p>', js_on_load=None)
            kinds = {"Cut-outs": "cutout", "Masks": "mask", "Edges": "edge", "Stages": "stages", "Figures": "figure"}
            others["kind"] = gr.Radio(list(kinds.items()), value="cutout", label="Make")
            others["start"] = gr.Button("Make a zip", variant="primary")
        with gr.Column():
            others["zip"] = gr.File(label="Results", interactive=False, height=120, elem_id="zip")
            others["report"] = gr.Textbox(label="Report", lines=6, interactive=False)


@contextmanager
def _shown_when(parts: Parts, control: str, *values: object) -> Iterator[None]:
    with gr.Column(visible=False) as group:
        yield
    parts.revealed.append((control, values, group))


def _slider(label: str, least: float, most: float, step: float, default: float, **options: Any) -> gr.Slider:
    return gr.Slider(least, most, default, step=step, label=label, buttons=[], min_width=260, **options)


def _panel(parts: Parts, name: str, text: str = NO_PHOTO) -> None:
    body = panel(None, None, notice(text) if text else "")
    parts.panels[name] = gr.HTML(body, elem_id=name, elem_classes="se-host", js_on_load=None, apply_default_css=False)


def _download(parts: Parts, name: str, label: str, **options: Any) -> None:
    parts.others[name] = gr.Button(label, size="md", min_width=130, elem_id=f"save-{name}", **options)
