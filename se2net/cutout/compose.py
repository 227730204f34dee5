"""From a photo and its alpha to a finished picture: the edge, the canvas, the shadow and the background."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from se2net.cutout.foreground import foreground, local_mean, purity, reduced, rim_alpha, to_levels
from se2net.cutout.objects import connected_to
from se2net.cutout.style import Style, checked_canvas
from se2net.image import colour
from se2net.image.photo import Photo, Size, scaled, to_uint8

FAINT = 0.04  # less alpha than this is invisible, yet would keep the removed background's colours in the file
SHADOW_OPACITY = 0.4
SHADOW_BLUR, SHADOW_DROP = 0.016, 0.018  # shares of the object's size


class Layout(NamedTuple):
    part: tuple[slice, slice]  # of the photo
    size: Size  # of that part on the canvas
    canvas: Size

    @property
    def corner(self) -> tuple[int, int]:
        return (self.canvas[0] - self.size[0]) // 2, (self.canvas[1] - self.size[1]) // 2


def cut_out(photo: Photo, alpha: np.ndarray, style: Style) -> Photo:
    """Compose a cut-out from uint8 alpha. It keeps the profile and DPI. Where its alpha is 0, so is its colour."""
    alpha = _without_faint(alpha) if style.threshold is None else hardened(alpha, style.threshold)
    layout = _lay_out(alpha, style)
    rgb = _own_colours(photo, alpha)
    layer = Photo(rgb[layout.part], alpha[layout.part], photo.profile, photo.dpi)
    if layer.size != layout.size or layer.size != layout.canvas:
        layer = _placed(layer, layout)
    if style.shadow:
        layer = _with_shadow(layer)
    if style.background is None:
        return layer
    assert layer.alpha is not None
    canvas = _backdrop(photo, alpha, style, layout)
    canvas.paste(Image.fromarray(layer.rgb), mask=Image.fromarray(layer.alpha))
    return replace(layer, rgb=np.asarray(canvas), alpha=None)


def hardened(alpha: np.ndarray, threshold: float) -> np.ndarray:
    return cv2.threshold(alpha, threshold * 255, 255, cv2.THRESH_BINARY)[1]


def _without_faint(alpha: np.ndarray) -> np.ndarray:
    before, after = [FAINT, 2 * FAINT, 1 - 2 * FAINT, 1 - FAINT], [0, 2 * FAINT, 1 - 2 * FAINT, 1]
    return cv2.LUT(alpha, to_uint8(np.interp(np.arange(256) / 255, before, after)))


def _own_colours(photo: Photo, alpha: np.ndarray) -> np.ndarray:
    rgb = foreground(photo.rgb, alpha)
    if photo.alpha is not None:  # an outline that came in cut has no old background in it
        pure = (rim_alpha(photo.alpha) < 255) & (alpha > 0)
        rgb[pure] = photo.rgb[pure]
    return rgb


def _lay_out(alpha: np.ndarray, style: Style) -> Layout:
    x, y, (height, width) = 0, 0, alpha.shape
    if style.crop and alpha.max() > 127:
        x, y, width, height = _object_box(alpha)
    part, size, inner = np.s_[y : y + height, x : x + width], (width, height), 1 - 2 * style.margin
    if style.size:
        return Layout(part, scaled(size, inner * min(style.size[0] / width, style.size[1] / height)), style.size)
    return Layout(part, size, checked_canvas(scaled(size, 1 / inner)) if style.margin else size)


def _object_box(alpha: np.ndarray) -> tuple[int, ...]:
    """The x, y, width and height of the objects, without specks that are faint, or tiny beside the largest."""
    x, y, width, height = cv2.boundingRect(alpha)
    alpha = alpha[y : y + height, x : x + width]
    _, labels, stats, _ = cv2.connectedComponentsWithStats((alpha > 127).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    objects = connected_to(alpha > 0, (areas > 0.002 * areas.max())[labels])
    left, top, width, height = cv2.boundingRect(objects.view(np.uint8))
    return x + left, y + top, width, height


def _placed(layer: Photo, layout: Layout) -> Photo:
    assert layer.alpha is not None
    image = Image.fromarray(np.dstack([layer.rgb, layer.alpha]))
    canvas = Image.new("RGBA", layout.canvas)
    canvas.paste(image.resize(layout.size, Image.Resampling.BICUBIC), layout.corner)  # Pillow premultiplies
    alpha = np.asarray(canvas.getchannel("A"))
    return replace(layer, rgb=cv2.copyTo(np.asarray(canvas.convert("RGB")), alpha), alpha=alpha)


def _with_shadow(layer: Photo) -> Photo:
    assert layer.alpha is not None
    small = reduced(layer.alpha, 500)
    _, _, width, height = cv2.boundingRect((small > 127).view(np.uint8))
    extent = max(np.sqrt(width * height), 1)
    dropped = cv2.warpAffine(small, np.array([[1, 0, 0], [0, 1, SHADOW_DROP * extent]]), small.shape[::-1])
    blurred = cv2.GaussianBlur(dropped, (0, 0), SHADOW_BLUR * extent)
    shadow = Image.new("RGBA", layer.size)
    shadow.putalpha(Image.fromarray(cv2.resize(to_levels(blurred * SHADOW_OPACITY), layer.size)))
    shadow.alpha_composite(Image.fromarray(np.dstack([layer.rgb, layer.alpha])))
    return replace(layer, rgb=np.asarray(shadow.convert("RGB")), alpha=np.asarray(shadow.getchannel("A")))


def _backdrop(photo: Photo, alpha: np.ndarray, style: Style, layout: Layout) -> Image.Image:
    if isinstance(picture := style.background, Photo):
        filled = ImageOps.fit(Image.fromarray(replace(picture, profile=None).to_srgb(255)), layout.canvas)
        return Image.fromarray(colour.convert(filled, picture.profile, photo.profile))
    if isinstance(style.background, tuple):
        levels = colour.convert(Image.new("RGB", (1, 1), style.background), None, photo.profile)
        return Image.new("RGB", layout.canvas, tuple(levels[0, 0].tolist()))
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
