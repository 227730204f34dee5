"""The HTML pieces of a panel. Pictures travel inside it, so a panel changes all at once and leaves no files."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

import numpy as np

from se2net.image import Photo, Window, encode, encode_preview
from se2net.image.photo import Size


def source(pixels: np.ndarray | Photo, exact: bool = False) -> str:
    """A data URL. `exact` is for pictures in which single pixels matter."""
    kind, data = ("png", encode(pixels)) if exact else ("webp", encode_preview(pixels))
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def panel(photo: str | None, model: str | None, body: str) -> str:
    """page.js hides a panel that names another photo or model than the one now chosen."""
    of_model = f' data-model="{escape(model)}"' if model else ""
    return f'<div class="se-panel" data-photo="{escape(photo or "")}"{of_model}>{body}</div>'


def compared(other: str, body: str) -> str:
    """page.js hides this, as it does a panel, once another model is chosen to compare with."""
    return f'<div class="se-compared" data-other="{escape(other)}">{body}</div>'


def notice(text: str, error: bool = False) -> str:
    kind = 'class="se-notice se-error" role="alert"' if error else 'class="se-notice"'
    return f"<p {kind}>{escape(text)}</p>"


def note(text: str, busy: bool = False) -> str:
    return f'<p class="se-note{" se-busy" * busy}">{escape(text)}</p>'


def tile(url: str, caption: str, name: str | None = None, action: str = "open") -> str:
    """A captioned picture. A click opens it large, or with action "aim", moves the magnifier. "actual" is unscaled."""
    name = escape(name or caption)
    return _figure(f'<button type="button" class="se-{action}"><img src="{url}" alt="{name}"></button>', caption)


def player(shown: str | Path, is_video: bool = False) -> str:
    """A clip's frame, which is a data URL, or its finished file."""
    url = f"gradio_api/file={quote(shown.as_posix())}" if isinstance(shown, Path) else shown
    if is_video:
        return f'<video class="se-player" src="{url}" controls autoplay loop muted playsinline></video>'
    return f'<img class="se-player" src="{url}" alt="The clip\'s result">'


def loupe(url: str, caption: str) -> str:
    return _figure(f'<div class="se-loupe"><img src="{url}" alt="{escape(caption)}"></div>', caption)


def aimed(url: str, caption: str, size: Size, window: Window) -> str:
    """A picture with a frame on it. A click asks the server to magnify another place."""
    centre = f'data-x="{(window.left + window.right) / 2}" data-y="{(window.top + window.bottom) / 2}"'
    image = f'<img src="{url}" alt="{escape(caption)}"><i style="{_inset(window)}"></i>'
    return _figure(f'<button type="button" class="se-spot" {centre} style="{_ratio(size)}">{image}</button>', caption)


def row(*tiles: str, columns: int | None = None) -> str:
    return f'<div class="se-row" style="--columns:{columns or len(tiles)}">{"".join(tiles)}</div>'


def heading(title: str, text: str) -> str:
    return f'<p class="se-heading"><strong>{escape(title)}</strong> <span>{escape(text)}</span></p>'


def wipe(size: Size, left: tuple[str, str], right: tuple[str, str]) -> str:
    """Two (label, URL) pictures, one over the other, with a slider between them."""
    first, second = escape(left[0]), escape(right[0])
    return (
        f'<p class="se-sides"><span>◂ {first}</span><span>{second} ▸</span></p>'
        f'<div class="se-stage se-wipe" style="{_ratio(size)}">'
        f'<img class="se-right" src="{right[1]}" alt="{second}"><img class="se-left" src="{left[1]}" alt="{first}">'
        f'<input type="range" min="0" max="100" value="50" aria-label="Wipe between {first} and {second}"><i></i></div>'
    )


def framed(size: Size, url: str, name: str) -> str:
    image = f'<img class="se-right" src="{url}" alt="{escape(name)}">'
    return f'<div class="se-stage se-framed" style="{_ratio(size)}">{image}</div>'


def editing(photo: str, size: Size, preview: Size, edits: int, layers: Sequence[tuple[Window, str]]) -> str:
    """What editor.js shows: the URL of a picture of each window, after that many edits."""
    images = "".join(
        f'<img src="{url}" alt="The cut-out, for editing" data-corners="{[list(window[:2]), list(window[2:])]}">'
        for window, url in layers
    )
    sizes = f'data-width="{size[0]}" data-height="{size[1]}" data-scale="{preview[0] / size[0]}"'
    state = f'data-photo="{escape(photo)}" data-edits="{edits}" data-drawn="{hash((images, edits, photo))}"'
    return f'<div class="se-editing" hidden {sizes} {state}>{images}</div>'


def card(photo: str, url: str, name: str, remark: str, doubtful: bool) -> str:
    """One result of a batch. review.js opens it in the editor."""
    words = f"<span>{escape(name)}</span><small{' class=se-doubtful' * doubtful}>{escape(remark)}</small>"
    image = f'<img src="{url}" alt="">'
    return f'<button type="button" class="se-card" data-photo="{escape(photo)}">{image}{words}</button>'


def gallery(cards: Sequence[str]) -> str:
    words = "The most doubtful come first. Click one to mend it, and the zip will then hold the mended one."
    return heading("Review.", words) + f'<div class="se-gallery">{"".join(cards)}</div>'


def legend(entries: Mapping[str, tuple[int, int, int]]) -> str:
    keys = (f'<span><i style="background:rgb{colour}"></i>{escape(text)}</span>' for text, colour in entries.items())
    return f'<p class="se-legend">{"".join(keys)}</p>'


def colour_key(ramp: str) -> str:
    return f'<p class="se-key">0, surely not <i style="background-image:url({ramp})"></i> 1, surely</p>'


def score_table(scores: Mapping[str, tuple[float, float]], on_screen: str) -> str:
    """Each step's max F and MAE, with the best of each in bold."""
    best = max(f for f, _ in scores.values()), min(mae for _, mae in scores.values())
    rows = ""
    for step, values in scores.items():
        cells = (f"<b>{v:.4f}</b>" if v == top else f"{v:.4f}" for v, top in zip(values, best, strict=True))
        mark = " <small>on screen</small>" * (step == on_screen)
        rows += f'<tr><th scope="row">{escape(step)}{mark}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
    head = "<thead><tr><th>Step</th><th>max F ↑</th><th>MAE ↓</th></tr></thead>"
    return f'<table class="se-scores">{head}<tbody>{rows}</tbody></table>'


def _figure(picture: str, caption: str) -> str:
    return f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>"


def _ratio(size: Size) -> str:
    return f"--ratio:{size[0] / size[1]:.4f}"


def _inset(window: Window) -> str:
    return f"inset:{window.top:.2%} {1 - window.right:.2%} {1 - window.bottom:.2%} {window.left:.2%}"
