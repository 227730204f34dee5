"""From a photo and its alpha to a finished picture: the edge, the canvas, the shadow and the background."""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image, ImageOps

from se2net.cutout import edge
from se2net.cutout.foreground import extended, foreground, local_mean, purity, reduced, rim_alpha, to_levels
from se2net.cutout.framing import Layout, lay_out
from se2net.cutout.style import Colour, Style
from se2net.image import colour
from se2net.image.photo import Photo, to_uint8

FAINT = 0.04  # less alpha than this is invisible, yet would keep the removed background's colours in the file
SHADOW_OPACITY = 0.4
SHADOW_BLUR, SHADOW_DROP = 0.016, 0.018  # shares of the object's size


def cut_out(photo: Photo, alpha: np.ndarray, style: Style, layout: Layout | None = None) -> Photo:
    """Compose a cut-out from uint8 alpha. It keeps the profile and DPI. Where its alpha is 0, so is its colour.

    A clip gives one `layout` for all its frames.
    """
    crisp = _without_faint(_shaped(photo, alpha, style))
    rgb, alpha = _own_colours(photo, crisp), crisp
    if style.feather:
        alpha = _without_faint(edge.feathered(crisp, style.feather))
        rgb = extended(rgb, crisp, alpha)
    layout = layout or lay_out(alpha, style)
    layer = Photo(rgb[layout.part], alpha[layout.part], photo.profile, photo.dpi)
    if layer.size != layout.size or layer.size != layout.canvas:
        layer = _placed(layer, layout)
    if style.outline:
        layer = _with_outline(layer, style)
    if style.shadow:
        layer = _with_shadow(layer)
    if style.background is None:
        return layer
    assert layer.alpha is not None
    canvas = backdrop(photo, alpha, style, layout)
    canvas.paste(Image.fromarray(layer.rgb), mask=Image.fromarray(layer.alpha))
    return replace(layer, rgb=np.asarray(canvas), alpha=None)


def styled_mask(photo: Photo, alpha: np.ndarray, style: Style) -> np.ndarray:
    """The mask with the style's changes to its edge, and inverted if the style says so."""
    return edge.feathered(_shaped(photo, alpha, style), style.feather)


def _shaped(photo: Photo, alpha: np.ndarray, style: Style) -> np.ndarray:
    alpha = edge.grown(alpha, style.grow) if style.grow else alpha
    alpha = alpha if style.threshold is None else edge.hardened(alpha, style.threshold)
    alpha = ~alpha if style.invert else alpha
    return photo.shown(alpha) if style.grow or style.invert else alpha


def _without_faint(alpha: np.ndarray) -> np.ndarray:
    before, after = [FAINT, 2 * FAINT, 1 - 2 * FAINT, 1 - FAINT], [0, 2 * FAINT, 1 - 2 * FAINT, 1]
    return cv2.LUT(alpha, to_uint8(np.interp(np.arange(256) / 255, before, after)))


def _own_colours(photo: Photo, alpha: np.ndarray) -> np.ndarray:
    rgb = foreground(photo.rgb, alpha)
    if photo.alpha is not None:  # an outline that came in cut has no old background in it
        pure = (rim_alpha(photo.alpha) < 255) & (alpha > 0)
        rgb[pure] = photo.rgb[pure]
    return rgb


def _placed(layer: Photo, layout: Layout) -> Photo:
    assert layer.alpha is not None
    image = Image.fromarray(np.dstack([layer.rgb, layer.alpha]))
    canvas = Image.new("RGBA", layout.canvas)
    canvas.paste(image.resize(layout.size, Image.Resampling.BICUBIC), layout.corner)  # Pillow premultiplies
    alpha = np.asarray(canvas.getchannel("A"))
    return replace(layer, rgb=cv2.copyTo(np.asarray(canvas.convert("RGB")), alpha), alpha=alpha)


def _with_outline(layer: Photo, style: Style) -> Photo:
    assert layer.alpha is not None
    return _over(layer, _in_profile(style.outline_colour, layer), edge.sticker(layer.alpha, style.outline))


def _with_shadow(layer: Photo) -> Photo:
    assert layer.alpha is not None
    small = reduced(layer.alpha, 500)
    _, _, width, height = cv2.boundingRect((small > 127).view(np.uint8))
    extent = max(np.sqrt(width * height), 1)
    dropped = cv2.warpAffine(small, np.array([[1, 0, 0], [0, 1, SHADOW_DROP * extent]]), small.shape[::-1])
    blurred = cv2.GaussianBlur(dropped, (0, 0), SHADOW_BLUR * extent)
    return _over(layer, (0, 0, 0), cv2.resize(to_levels(blurred * SHADOW_OPACITY), layer.size))


def _over(layer: Photo, levels: Colour, alpha: np.ndarray) -> Photo:
    """Lay the layer over a shape of one colour."""
    assert layer.alpha is not None
    both = Image.new("RGB", layer.size, levels)
    both.putalpha(Image.fromarray(alpha))
    both.alpha_composite(Image.fromarray(np.dstack([layer.rgb, layer.alpha])))
    alpha = np.asarray(both.getchannel("A"))
    return replace(layer, rgb=cv2.copyTo(np.asarray(both.convert("RGB")), alpha), alpha=alpha)


def _in_profile(srgb: Colour, photo: Photo) -> Colour:
    return tuple(colour.convert(Image.new("RGB", (1, 1), srgb), None, photo.profile)[0, 0].tolist())


def backdrop(photo: Photo, alpha: np.ndarray, style: Style, layout: Layout) -> Image.Image:
    """The style's background, which must not be transparent, at the canvas's size and in the photo's profile."""
    if isinstance(picture := style.background, Photo):
        filled = ImageOps.fit(Image.fromarray(replace(picture, profile=None).to_srgb(255)), layout.canvas)
        return Image.fromarray(colour.convert(filled, picture.profile, photo.profile))
    if isinstance(style.background, tuple):
        return Image.new("RGB", layout.canvas, _in_profile(style.background, photo))
    return Image.fromarray(_blurred(photo, alpha, layout))


def _blurred(photo: Photo, alpha: np.ndarray, layout: Layout) -> np.ndarray:
    """The background out of focus, moved as the object is. The object is filled in first, or it would glow."""
    small = replace(photo.within(400), profile=None).to_srgb(255).astype(np.float32)
    behind = 1 - reduced(alpha, 400) / 255
    filled = small * behind[..., None] + local_mean(small, purity(behind, behind)) * (1 - behind[..., None])
    blurred = to_levels(cv2.GaussianBlur(filled, (0, 0), max(small.shape) / 70))

    rows, columns = layout.part
    to_small = np.array(behind.shape[::-1]) / photo.size
    scale = np.array([columns.stop - columns.start, rows.stop - rows.start]) / layout.size * to_small
    shift = np.array([columns.start, rows.start]) * to_small + (0.5 - np.array(layout.corner)) * scale - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(blurred, np.c_[np.diag(scale), shift], layout.canvas, None, flags, cv2.BORDER_REFLECT)
