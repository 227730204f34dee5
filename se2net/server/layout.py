"""Where every control and panel is. page.py says what they do."""

from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from se2net.figures.maps import SHADINGS
from se2net.files import EXAMPLES
from se2net.prediction import FUSION
from se2net.refine import Settings
from se2net.refine.crf import HOW_TO_INSTALL, CrfSettings, is_installed
from se2net.server.markup import notice, panel
from se2net.server.panels import NO_PHOTO

PHOTOS = sorted(map(str, EXAMPLES.glob("*.jpg")))
# A field of Choices: its label, least, most, step and default.
SLIDERS: dict[str, tuple[str, float, float, float, float]] = {
    "colour_weight": ("Colour weight", 0, 20, 0.5, CrfSettings.colour_weight),
    "colour_range": ("Colour range", 1, 40, 1, CrfSettings.colour_range),
    "colour_distance": ("Colour distance", 5, 150, 5, CrfSettings.colour_distance),
    "iterations": ("CRF iterations", 1, 10, 1, CrfSettings.iterations),
    "smooth_weight": ("Smoothing weight", 0, 20, 0.5, CrfSettings.smooth_weight),
    "smooth_distance": ("Smoothing distance", 1, 10, 0.5, CrfSettings.smooth_distance),
    "box": ("Box size", 3, 21, 2, Settings.box),
    "edge_threshold": ("Edge threshold", 0.05, 0.95, 0.05, Settings.edge_threshold),
}


@dataclass
class Parts:
    controls: dict[str, Any] = field(default_factory=dict)  # by field of Choices
    panels: dict[str, gr.HTML] = field(default_factory=dict)
    tabs: dict[str, gr.Tab] = field(default_factory=dict)
    others: dict[str, Any] = field(default_factory=dict)


def lay_out(models: list[str], steps: list[str]) -> Parts:
    parts = Parts()
    gr.HTML("<h1>SE²Net</h1><p>Find a photo's main object, and see how the network found it.</p>", elem_id="title")
    with gr.Tabs():
        with gr.Tab("One photo"):
            with gr.Row():
                with gr.Column():
                    _photo(parts, models)
                with gr.Column():
                    _result(parts)
            _inspector(parts, models, steps)
        with gr.Tab("Many photos"):
            _many(parts)
    return parts


def upload(**options: Any) -> gr.Image:
    """An image input that hands over the file unopened, so that `read_photo` alone judges and decodes it."""
    image = gr.Image(type="filepath", image_mode=None, format="png", elem_classes="se-upload", **options)
    decode = image.preprocess  # still needed for an API caller's base64
    # Set on the instance, because Gradio writes a .pyi file beside any subclass of a component.
    image.preprocess = lambda payload: payload.path if payload and payload.path else decode(payload)  # type: ignore[method-assign]
    return image


def _photo(parts: Parts, models: list[str]) -> None:
    photo = parts.controls["photo"] = upload(label="Photo", elem_id="photo", buttons=[])
    samples = [[path] for path in PHOTOS]
    parts.others["examples"] = gr.Dataset(
        components=[photo], samples=samples, type="index", label="Examples", elem_id="examples"
    )
    parts.controls["model"] = gr.Radio(models, value=models[0], label="Model", elem_id="model")


def _result(parts: Parts) -> None:
    controls, crf = parts.controls, is_installed()
    _panel(parts, "result")
    with gr.Row():
        info = "Snap to colour boundaries" if crf else HOW_TO_INSTALL
        controls["crf"] = gr.Checkbox(crf, label="CRF", info=info, interactive=crf, min_width=130)
        controls["edge_guided"] = gr.Checkbox(
            False, label="Edge-guided", info="Tidy along the predicted edge", min_width=130
        )
    with gr.Row():
        _download(parts, "cutout", "Download cut-out", variant="primary")
        _download(parts, "mask", "Download mask")
    with gr.Accordion("Cut-out options", open=False):
        kinds = ["Transparent", "Colour", "Blurred", "Picture"]
        controls["background"] = gr.Radio(kinds, value=kinds[0], label="Background")
        with gr.Column(visible=False) as parts.others["Colour"]:
            controls["colour"] = gr.ColorPicker("#ffffff", label="Background colour", elem_id="colour")
        with gr.Column(visible=False) as parts.others["Picture"]:
            controls["picture"] = upload(label="Background picture", sources=["upload"], height=180, elem_id="picture")
        with gr.Row():
            controls["crop"] = gr.Checkbox(label="Crop the download to the object")
            controls["hard"] = gr.Checkbox(label="Hard edge")
        controls["threshold"] = _slider("Threshold of the hard edge", 0.05, 0.95, 0.05, 0.5)
        controls["format"] = gr.Radio([("PNG", "png"), ("WebP", "webp"), ("JPEG", "jpg")], value="png", label="Format")


def _inspector(parts: Parts, models: list[str], steps: list[str]) -> None:
    controls, tabs = parts.controls, parts.tabs
    controls["tab"] = gr.Textbox("stages", visible=False)
    with gr.Tabs(elem_id="inspector"):
        with gr.Tab("Stages") as tabs["stages"]:
            _panel(parts, "stages")
            with gr.Row(elem_id="under-stages"):
                controls["shading"] = gr.Radio(list(SHADINGS), value=SHADINGS[0], label="Show maps as", min_width=300)
                _download(parts, "figure", "Download figure")
                _download(parts, "raw_maps", "Download maps")
        with gr.Tab("What changed") as tabs["changes"]:
            with gr.Row():
                controls["before"] = gr.Radio(steps, value=steps[0], label="From", elem_id="before", min_width=300)
                controls["after"] = gr.Radio(steps, value=FUSION, label="To", elem_id="after", min_width=300)
            _panel(parts, "changes")
        with gr.Tab("Refinement") as tabs["refinement"]:
            _panel(parts, "refinement")
            with gr.Row(elem_id="sliders"):
                controls |= {name: _slider(*slider) for name, slider in SLIDERS.items()}
            parts.others["reset"] = gr.Button("Reset these settings", size="md")
        with gr.Tab("Against the truth") as tabs["truth"]:
            _panel(parts, "truth")
            controls["truth"] = upload(label="Ground-truth mask", sources=["upload"], height=200, elem_id="truth-mask")
        with gr.Tab("Compare models") as tabs["compare"]:
            controls["other_model"] = gr.Radio(models, value=models[:2][-1], label="Compare with", elem_id="other")
            _panel(parts, "compare")


def _many(parts: Parts) -> None:
    others = parts.others
    gr.Markdown("These use the model, toggles and cut-out options chosen under **One photo**.")
    with gr.Row():
        with gr.Column():
            others["photos"] = gr.File(label="Photos", file_count="multiple", height=260, elem_id="photos")
            kinds = [("Cut-outs", "cutout"), ("Masks", "mask"), ("Edges", "edge"), ("Stages", "stages")]
            others["kind"] = gr.Radio(kinds, value="cutout", label="Make")
            others["start"] = gr.Button("Make a zip", variant="primary")
        with gr.Column():
            others["zip"] = gr.File(label="Results", interactive=False, height=120, elem_id="zip")
            others["report"] = gr.Textbox(label="Report", lines=6, interactive=False)


def _slider(label: str, least: float, most: float, step: float, default: float) -> gr.Slider:
    """Its box fires on every key, so a number that is half typed takes the nearest step and is not an error."""

    def nearest(payload: float | None) -> float:
        value = min(max(default if payload is None else payload, least), most)
        return round(least + round((value - least) / step) * step, 2)

    slider = gr.Slider(least, most, default, step=step, label=label, buttons=[], min_width=260)
    slider.preprocess = nearest  # type: ignore[method-assign]
    return slider


def _panel(parts: Parts, name: str) -> None:
    parts.panels[name] = gr.HTML(
        panel(None, notice(NO_PHOTO)), elem_id=name, elem_classes="se-host", js_on_load=None, apply_default_css=False
    )


def _download(parts: Parts, name: str, label: str, **options: Any) -> None:
    parts.others[name] = gr.Button(label, size="md", min_width=130, elem_id=f"save-{name}", **options)
