"""Where every control and panel is. page.py says what they do."""

from typing import Any

import gradio as gr

from se2net.extras import missing
from se2net.figures.maps import SHADINGS
from se2net.files import EXAMPLES
from se2net.refine import BOTH, CRF, EDGE_GUIDED, FUSION
from se2net.refine.crf import CrfSettings
from se2net.refine.edge_guided import EdgeSettings
from se2net.result import step_names
from se2net.server import controls as common
from se2net.server.controls import Controls, Parts, slider, store, upload
from se2net.server.markup import note, notice, panel
from se2net.server.panels import NO_PHOTO
from se2net.server.panels.method import RESULT
from se2net.server.storage import MAX_CLIP_FRAMES, MAX_CLIP_SIDE, MAX_UPLOAD_BYTES
from se2net.settings import DETAIL

PHOTOS = sorted(map(str, EXAMPLES.glob("*.jpg")))
LEAFLET = '<link rel="stylesheet" href="leaflet/leaflet.css"><script src="leaflet/leaflet.js"></script>'
START_EDITOR = "se2net.startEditor(element.querySelector('#editor'))"
SHIPPED_STAGES = 3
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
KINDS = {
    "Cut-outs": "cutout",
    "Masks": "mask",
    "Edges": "edge",
    "Stages": "stages",
    "Figures": "figure",
    "COCO": "coco",
}
CLIP_FORMATS = {"WebM": "webm", "MP4": "mp4", "MOV": "mov", "WebP": "webp", "GIF": "gif", "PNG": "png"}
ABOUT_FORMATS = "MP4 needs a background. MOV is ProRes, for editors. The last three are animations, with no sound."
ABOUT_CLIPS = (
    f"A video or an animation of up to {MAX_CLIP_FRAMES} frames ({MAX_CLIP_FRAMES // 30} seconds at 30 a second), "
    f"{MAX_CLIP_SIDE} pixels a side and {MAX_UPLOAD_BYTES // 10**6} MB."
)
BACK = '<button type="button" id="back" hidden>◂ Back to the batch, with your edits</button>'
NO_SAM = 'Clicks that tell touching objects apart need the "clicks" extra.'
# A field of CrfSettings: its label, least, most and step, and what it means.
CRF_SLIDERS: dict[str, tuple[str, float, float, float, str]] = {
    "colour_weight": ("Colour weight", 0, 20, 0.5, "How strongly pixels of like colour agree"),
    "colour_range": ("Colour range", 1, 40, 1, "Levels by which like colours may differ"),
    "colour_distance": ("Colour distance", 5, 150, 5, "Pixels over which like colours agree"),
    "smooth_weight": ("Smoothing weight", 0, 20, 0.5, "How strongly neighbours of any colour agree"),
    "smooth_distance": ("Smoothing distance", 1, 10, 0.5, "Pixels over which neighbours agree"),
}
REFINEMENT_CONTROLS = (*CRF_SLIDERS, "iterations", "box", "edge_threshold")


def lay_out(models: list[str], stages: int) -> Parts:
    parts = Parts()
    gr.HTML("<h1>SE²Net</h1><p>Find a photo's main object, and see how the network found it.</p>", elem_id="title")
    with gr.Tabs():
        with gr.Tab("One photo", elem_id="one"):
            with gr.Row():
                with gr.Column():
                    _photo(parts, models)
                with gr.Column():
                    _result(parts)
                    common.cutout_options(parts, parts.controls)
            _inspector(parts, models, max(stages, SHIPPED_STAGES))
        with gr.Tab("Many photos", elem_id="many") as parts.others["many"]:
            _many(parts, models)
        with gr.Tab("Clip", elem_id="clips"):
            _clip(parts, models)
    parts.controls |= {name: store(name) for name in ("edits", "spot", "loupe", "view")}
    parts.others |= {name: store(name) for name in ("opening", "leaving", "mends")}
    return parts


def _photo(parts: Parts, models: list[str]) -> None:
    photo = parts.controls["photo"] = upload(label="Photo", elem_id="photo")
    samples = [[path] for path in PHOTOS]
    parts.others["examples"] = gr.Dataset(
        components=[photo], samples=samples, type="index", label="Examples", elem_id="examples"
    )
    common.model(parts.controls, models, elem_id="model")


def _result(parts: Parts) -> None:
    with gr.Column(elem_id="workspace"):
        gr.HTML('<div id="editor" hidden></div>', head=LEAFLET, js_on_load=START_EDITOR, apply_default_css=False)
        _panel(parts, "result")
        _fixing(parts)
    common.toggles(parts.controls)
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
        with parts.shown_when(controls["tool"], "paint", "erase"):
            others["brush"] = slider("Brush width on screen, px", 2, 120, 1, 24, elem_id="brush", interactive=True)
        gr.HTML(BACK, js_on_load=None, apply_default_css=False, elem_id="to-batch")
        others["sam"] = gr.HTML(notice(NO_SAM, error=True) if missing("clicks") else "", elem_id="sam", js_on_load=None)
        common.largest(controls)
        controls["mask"] = gr.File(label="Use a mask corrected elsewhere", height=120, elem_id="own-mask")


def _inspector(parts: Parts, models: list[str], stages: int) -> None:
    controls, tabs = parts.controls, parts.tabs
    refined = [CRF, EDGE_GUIDED, BOTH]
    steps = [*step_names(stages), *refined, DETAIL, *(f"{step} + detail" for step in refined), RESULT]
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
        for name, (label, least, most, step, info) in CRF_SLIDERS.items():
            controls[name] = slider(label, least, most, step, getattr(CrfSettings, name), info=info)
        controls["iterations"] = gr.Radio([1, 2, 5, 10], value=1, label="CRF iterations", min_width=260)
    _panel(parts, "voting", "")
    with gr.Row(elem_classes="se-sliders"):
        sides = [3, 5, 7, 11, 21]
        controls["box"] = gr.Radio(sides, value=EdgeSettings.box, label="Box size", min_width=260, elem_id="box")
        controls["edge_threshold"] = slider("Edge threshold", 0.05, 0.95, 0.05, EdgeSettings.threshold)
    parts.others["reset"] = gr.Button("Reset these settings", size="md")


def _many(parts: Parts, models: list[str]) -> None:
    others = parts.others
    with gr.Row():
        with gr.Column():
            others["photos"] = gr.File(label="Photos", file_count="multiple", height=220, elem_id="photos")
            gr.HTML('<p id="left-out" role="alert"></p>', js_on_load=None)
            others["kind"] = gr.Radio(list(KINDS.items()), value="cutout", label="Make")
            _model_and_steps(parts.batch, models)
            common.cutout_options(parts, parts.batch, "batch-")
            others["start"] = gr.Button("Make a zip", variant="primary")
        with gr.Column():
            others["zip"] = gr.File(label="Results", interactive=False, height=80, elem_id="zip")
            others["report"] = gr.Textbox(label="Report", lines=1, max_lines=6, interactive=False)
            others["gallery"] = gr.HTML(elem_id="gallery", js_on_load=None, apply_default_css=False)


def _clip(parts: Parts, models: list[str]) -> None:
    others = parts.others
    with gr.Row():
        with gr.Column():
            others["clip"] = gr.File(label="Clip", height=160, elem_id="clip")
            gr.HTML(note(ABOUT_CLIPS), js_on_load=None)
            others["clip_kind"] = gr.Radio([("Cut-out", "cutout"), ("Mask", "mask")], value="cutout", label="Make")
            formats = list(CLIP_FORMATS.items())
            parts.clip["format"] = gr.Radio(formats, value="webm", label="Format", info=ABOUT_FORMATS)
            _model_and_steps(parts.clip, models)
            common.cutout_options(parts, parts.clip, "clip-")
            with gr.Row():
                others["clip_start"] = gr.Button("Cut out the clip", variant="primary")
                others["clip_cancel"] = gr.Button("Cancel")
        with gr.Column():
            others["clip_view"] = gr.HTML(elem_id="clip-view", js_on_load=None, apply_default_css=False)
            others["clip_file"] = gr.File(label="Result", interactive=False, height=80, elem_id="clip-file")


def _model_and_steps(controls: Controls, models: list[str]) -> None:
    with gr.Accordion("Model and steps", open=False):
        common.model(controls, models)
        common.toggles(controls)
        common.largest(controls)


def _panel(parts: Parts, name: str, text: str = NO_PHOTO) -> None:
    body = panel(None, None, notice(text) if text else "")
    parts.panels[name] = gr.HTML(body, elem_id=name, elem_classes="se-host", js_on_load=None, apply_default_css=False)


def _download(parts: Parts, name: str, label: str, **options: Any) -> None:
    parts.others[name] = gr.Button(label, size="md", min_width=130, elem_id=f"save-{name}", **options)
