"""The HTML pieces of a panel. Pictures travel inside it, so a panel changes all at once and leaves no files."""

import base64
from collections.abc import Mapping
from html import escape

import numpy as np

from se2net.image import Photo, encode, encode_preview


def source(pixels: np.ndarray | Photo, exact: bool = False) -> str:
    """A data URL. `exact` is for pictures in which single pixels matter."""
    kind, data = ("png", encode(pixels)) if exact else ("webp", encode_preview(pixels))
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def panel(photo: str | None, body: str) -> str:
    """page.js hides a panel that names another photo than the one now shown."""
    return f'<div class="se-panel" data-photo="{escape(photo or "")}">{body}</div>'


def notice(text: str, error: bool = False) -> str:
    kind = 'class="se-notice se-error" role="alert"' if error else 'class="se-notice"'
    return f"<p {kind}>{escape(text)}</p>"


def note(text: str) -> str:
    return f'<p class="se-note">{escape(text)}</p>'


def tile(url: str, caption: str, name: str | None = None, action: str = "open") -> str:
    """A captioned picture. A click opens it large, or with action "aim", moves the magnifier."""
    name = escape(name or caption)
    picture = f'<button type="button" class="se-{action}"><img src="{url}" alt="{name}"></button>'
    return f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>"


def row(*tiles: str, columns: int | None = None) -> str:
    return f'<div class="se-row" style="--columns:{columns or len(tiles)}">{"".join(tiles)}</div>'


def heading(title: str, text: str) -> str:
    return f'<p class="se-heading"><strong>{escape(title)}</strong> {escape(text)}</p>'


def wipe(size: tuple[int, int], left: tuple[str, str], right: tuple[str, str]) -> str:
    """Two (label, URL) pictures, one over the other, with a slider between them."""
    first, second = escape(left[0]), escape(right[0])
    return (
        f'<div class="se-wipe" style="--ratio:{size[0] / size[1]:.4f}">'
        f'<img class="se-right" src="{right[1]}" alt="{second}"><img class="se-left" src="{left[1]}" alt="{first}">'
        f'<input type="range" min="0" max="100" value="50" aria-label="Wipe between {first} and {second}">'
        f'<i></i><span class="se-left-label">{first}</span><span class="se-right-label">{second}</span></div>'
    )


def legend(entries: Mapping[str, tuple[int, int, int]]) -> str:
    keys = (f'<span><i style="background:rgb{colour}"></i>{escape(text)}</span>' for text, colour in entries.items())
    return f'<p class="se-legend">{"".join(keys)}</p>'


def chart(title: str, values: Mapping[str, float]) -> str:
    """A line over the steps, with every value written at its point."""
    low, high = min(values.values()), max(values.values())
    span, pitch = max(high - low, 1e-3), 420 / len(values)
    points = [((i + 0.5) * pitch, 85 - 100 * (v - (low + high) / 2) / span) for i, v in enumerate(values.values())]
    marks = "".join(
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4"/><text x="{x:.0f}" y="{y - 12:.0f}">{value:.4f}</text>'
        f'<text x="{x:.0f}" y="168">{escape(step)}</text>'
        for (x, y), (step, value) in zip(points, values.items(), strict=True)
    )
    line = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    words = escape(f"{title}: " + ", ".join(f"{step} {value:.4f}" for step, value in values.items()))
    svg = f'<svg viewBox="-8 0 436 178" role="img" aria-label="{words}"><polyline points="{line}"/>{marks}</svg>'
    return f'<figure class="se-chart">{svg}<figcaption>{escape(title)}</figcaption></figure>'
