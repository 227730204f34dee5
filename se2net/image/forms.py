"""What Pillow alone would misread or pass over in particular formats."""

import io
import re
import struct
import threading
from typing import IO

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import X_RESOLUTION, TiffImageFile

from se2net.errors import SE2NetError
from se2net.image import colour, tiff
from se2net.image.photo import MAX_PIXELS

HDR_TRANSFERS = (16, 18)  # PQ and HLG, by ITU-T H.273 code
END_OF_JPEG = b"\xff\xd9"
# How the raw files of Canon (two forms), Olympus, Panasonic, Fujifilm, Minolta and Sigma begin.
RAW_START = re.compile(rb"II\*\0.{4}CR|.{4}ftypcrx |IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|\0MRM|FOVb", re.DOTALL)
# How Matroska, MP4 and QuickTime begin. HEIC, AVIF and Canon's raw files begin as MP4 does, with brands of their own.
VIDEO_START = re.compile(
    rb"\x1aE\xdf\xa3|\0...(moov|wide|free|ftyp(?!hei|hev|avi[fs]|mif|msf|crx|jp2|jxl))|....mdat", re.DOTALL
)

_pillow_limit_lock = threading.Lock()


def check(image: Image.Image) -> None:
    """Refuse a form that Pillow would decode wrongly."""
    if isinstance(image, TiffImageFile):
        tiff.check(image.tag_v2, len(image.getbands()))
    if len(crop := _avif_box(image, b"\0\0\0\x28clap")) >= 16:
        width, per_width, height, per_height = struct.unpack_from(">4I", crop)
        shown = sorted([width / max(per_width, 1), height / max(per_height, 1)])
        if any(side - part > 1 for side, part in zip(sorted(image.size), shown, strict=True)):  # 1 is only padding
            raise SE2NetError("an AVIF with a crop box (clap), which SE²Net does not apply: save it as PNG or JPEG")


def is_video(start: bytes) -> bool:
    return bool(VIDEO_START.match(start))


def why_unread(file: IO[bytes]) -> str:
    """Say what a file is that Pillow does not open."""
    file.seek(0)
    start = file.read(32)
    if start[:4] in (b"II*\0", b"MM\0*"):
        return tiff.why_unread(file, start)
    if start.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")):
        return "a JPEG XL file, which SE²Net does not read: save it as JPEG or PNG"
    if is_video(start):
        return "a video, not a photo: give its path to `se2net predict` or `predict_clip`, or use the page's Clip tab"
    if b"avif" in start:
        return "an AVIF that is damaged, or in an early form with unlabelled transparency: save it as PNG"
    return "not an image in a format that SE²Net reads"


def load(image: Image.Image) -> Image.Image:
    """Decode the pixels."""
    if isinstance(image, AvifImageFile):
        return _load_avif(image)
    if isinstance(image, PngImageFile) and image.tile and image.mode == "L" and "transparency" in image.info:
        # Pillow stretches 2-bit and 4-bit grey to 8 bits, but not the level that is transparent.
        stretch = {"L;2": 85, "L;4": 17}.get(str(image.tile[0].args), 1)
        if image.info["transparency"] * stretch <= 255:
            image.info["transparency"] *= stretch
    file = getattr(image, "fp", None)
    try:
        image.load()
    except OSError:
        if not (isinstance(image, JpegImageFile) and file):
            raise
        # If only the end marker is missing, no pixel depends on what is put before a new one.
        file.seek(0)
        data = file.read()
        first, second = (JpegImageFile(io.BytesIO(data + filler + END_OF_JPEG)) for filler in (b"", b"\x5a\xa5" * 64))
        if first.tobytes() != second.tobytes():
            raise
        return first
    return image


def _load_avif(image: AvifImageFile) -> Image.Image:
    """Pillow decodes an AVIF only up to half its pixel limit: 45 megapixels. The host program gets its limit back."""
    with _pillow_limit_lock:
        limit = Image.MAX_IMAGE_PIXELS
        if limit is not None:
            Image.MAX_IMAGE_PIXELS = max(limit, 2 * MAX_PIXELS)
        try:
            image.load()
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    return image


def profile(image: Image.Image) -> bytes | None:
    """The embedded ICC profile, or one for the primaries that the file names."""
    return image.info.get("icc_profile") or colour.profile_of_primaries(_colour_codes(image)[0])


def dpi(image: Image.Image) -> tuple[float, float] | None:
    if isinstance(image, TiffImageFile) and X_RESOLUTION not in image.tag_v2:
        return None
    x, y = map(float, image.info.get("dpi", (0, 0)))
    return (x, y) if 1 < x < 65_536 and 1 < y < 65_536 else None


def notes(image: Image.Image) -> tuple[str, ...]:
    """Say what is left out."""
    found = []
    # A camera's JPEG or HEIC keeps previews and depth maps as frames.
    if image.format not in ("MPO", "HEIF") and _has_later_frames(image):
        found.append("it has several frames or pages, and only the first is used")
    if _colour_codes(image)[1] in HDR_TRANSFERS:
        found.append("it is HDR and is not tone-mapped, so its colours look washed out: save it as SDR")
    return tuple(found)


def _has_later_frames(image: Image.Image) -> bool:
    if isinstance(image, TiffImageFile):  # the pages before this one were thumbnails
        return bool(image.tag_v2.next)
    return getattr(image, "is_animated", False)


def _colour_codes(image: Image.Image) -> tuple[int, int]:
    """The primaries and transfer function of a HEIC or AVIF. 0 is unknown."""
    if len(box := _avif_box(image, b"colrnclx")) >= 4:
        return struct.unpack_from(">2H", box)
    named = image.info.get("nclx_profile", {})
    return named.get("color_primaries", 0), named.get("transfer_characteristics", 0)


def _avif_box(image: Image.Image, name: bytes) -> bytes:
    """What follows a box's name. Pillow reports neither box that we need, and drops the file once it is loaded."""
    if not (isinstance(image, AvifImageFile) and image.fp):
        return b""
    image.fp.seek(0)
    return image.fp.read(65_536).partition(b"mdat")[0].partition(name)[2]
