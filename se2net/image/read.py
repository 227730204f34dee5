"""Every image is opened here, with one list of formats and one size limit."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile
from pillow_heif import HeifImageFile, is_supported

from se2net.errors import SE2NetError, TooLarge
from se2net.image import colour, forms, tiff
from se2net.image.photo import MAX_PIXELS, Photo, Size, backdrop_for

# Named, so that a file never reaches a decoder that starts another program, as EPS's does.
PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif", ".heic", ".heif", ".hif"]
    + [".tif", ".tiff", ".gif", ".bmp", ".dib", ".jp2", ".j2k", ".jpf", ".jpx", ".pnm", ".ppm", ".pgm", ".pbm"]
)
DEEP_MODES = ("I", "F")  # Pillow's modes of more than eight bits start with these
UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Source = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray | Photo


def is_image(path: Path) -> bool:
    """Tell by its name alone. Hidden files, such as macOS's ._photo.jpg, are not."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def read_photo(source: Source) -> Photo:
    """Read a path, bytes, a binary file, a PIL image, or an array of shape (H, W), (H, W, 3) or (H, W, 4)."""
    if isinstance(source, Photo):
        return source
    with opened(source) as image:
        return decode(image)


def read_size(source: Source) -> Size:
    """Read the upright width and height, without decoding a photo's pixels."""
    with opened(source) as image:
        # Pillow reports a TIFF's size upright already.
        turned = image.format != "TIFF" and _orientation(image) >= 5
        return (image.height, image.width) if turned else image.size


def name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else "the image"


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """Open an image of an allowed size. Whatever goes wrong while it is read becomes an error that names it."""
    too_large = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with ExitStack() as stack:
            image = _open(source, stack)
            if image.width * image.height > MAX_PIXELS:
                raise TooLarge(too_large)
            if not image.width * image.height:
                raise SE2NetError("it has no pixels")
            forms.check(image)
            yield image
    except Exception as error:  # decoders report damage with many exception types
        cause = getattr(error, "strerror", None) or f"damaged or cut off ({' '.join(str(error).split())[:200]})"
        if isinstance(error, SE2NetError):
            cause = str(error)
        elif isinstance(error, Image.DecompressionBombError):
            cause = too_large
        kind = TooLarge if isinstance(error, TooLarge | Image.DecompressionBombError) else SE2NetError
        raise kind(f"{name_of(source)[:1000]}: {cause}") from error


def _open(source: Source, stack: ExitStack) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    file: IO[bytes]
    if isinstance(source, str | os.PathLike):
        # Pillow is never given a path: it would map the file into memory, which garbles a turned TIFF.
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115 (the stack closes it)
        if not file.seekable():
            file = io.BytesIO(file.read())
    elif isinstance(source, bytes | bytearray | memoryview):
        file = io.BytesIO(source)
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        file = io.BytesIO(source.read())
    else:
        raise SE2NetError(f"give a path, bytes, a binary file, a PIL image or an array, not {type(source).__name__}")
    start = file.read(32)
    file.seek(0)
    if not start:
        raise SE2NetError("the file is empty")
    if forms.RAW_START.match(start):
        raise SE2NetError(tiff.RAW)
    # HEIF is opened by its own class, since registering it would change Pillow for the host program.
    if is_supported(start) and b"avif" not in start and b"avis" not in start:
        return HeifImageFile(file)
    try:
        image = Image.open(file, formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise SE2NetError(forms.why_unread(file)) from None
    if isinstance(image, TiffImageFile):
        tiff.go_to_full_page(image)
    return image


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise SE2NetError(f"an array has shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}")
    return Image.fromarray(eight_bit(array))


def eight_bit(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    top = 1 if array.dtype.kind in "bf" else 255
    if array.dtype.kind == "u" and array.itemsize == 2:
        top = 65535
    if not (array.min() >= 0 and array.max() <= top):
        raise SE2NetError(f"{array.dtype} pixels must lie in 0..{top}, not {array.min():g}..{array.max():g}")
    return (array * np.float32(255 / top) + 0.5).astype(np.uint8)


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # a viewer shows the pixels whatever is wrong with the EXIF, and so do we
        if (value := image.getexif().get(ExifTags.Base.Orientation)) in UPRIGHT:
            return int(value)
    return 1


def upright(image: Image.Image) -> Image.Image:
    """Load the pixels, and turn them as the EXIF says."""
    image = forms.load(image)
    turn = UPRIGHT.get(_orientation(image))  # after loading, which turns a TIFF and clears its tag
    return image if turn is None else image.transpose(turn)


def decode(image: Image.Image) -> Photo:
    profile, notes, dpi = forms.profile(image), forms.notes(image), forms.dpi(image)
    if dpi and read_size(image) != image.size:
        dpi = dpi[1], dpi[0]
    image, alpha = upright(image), None
    if image.mode.startswith(DEEP_MODES):  # Pillow's own conversion would clip these to white
        deep = np.asarray(image)
        if "transparency" in image.info:
            alpha = np.where(deep == image.info["transparency"], 0, 255).astype(np.uint8)
        if image.mode == "I":
            deep = deep.clip(0, 65535).astype(np.uint16)
        elif image.mode == "F":  # a float file states no range
            deep = np.nan_to_num(deep).clip(0)
            deep /= max(deep.max(), 1)
        image = Image.fromarray(eight_bit(deep))
    elif image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        image = image.convert("L") if image.mode == "LA" else image.convert("RGBA").convert("RGB")
    if alpha is not None and alpha.min() == 255:
        alpha = None
    space = colour.colour_space(profile)
    foreign = (image.mode, space) in (("CMYK", "CMYK"), ("L", "GRAY"))
    rgb = colour.convert(image, profile if foreign else None, None)
    if alpha is not None:  # resizing mixes neighbours, so colours that nobody sees would reach the network
        rgb = rgb.copy()
        rgb[alpha == 0] = backdrop_for(rgb, alpha)
    return Photo(rgb, alpha, profile if space == "RGB" else None, dpi, notes)
