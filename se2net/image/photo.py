"""Every image is read and written here, and every size limit lives here."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.AvifImagePlugin import AvifImageFile

from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.image import colour

MAX_PIXELS = 120_000_000
MAX_UPLOAD_BYTES = 100_000_000
REFINE_SIDE = 400  # CRF and edge-guided inference run at this longer side, that of the training images
PREVIEW_SIDE = 1024

# Named, so that a file never reaches a decoder that starts another program, as EPS's does.
READ_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"]
    + [".tif", ".tiff", ".gif", ".bmp", ".jp2", ".ppm", ".pgm", ".pbm"]
)
DEEP_MODES = ("I", "F")  # Pillow's modes of more than eight bits start with these
LONGEST_WRITTEN_SIDE = {"png": 2**31 - 1, "webp": 16_383, "jpg": 65_500}
NO_ALPHA_IN_JPEG = "a jpg file cannot be transparent: choose a background, or png or webp"

pillow_heif.register_heif_opener()
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # it starts at 89 megapixels; MAX_PIXELS guards us


@dataclass(frozen=True)
class Photo:
    """An upright 8-bit picture."""

    rgb: np.ndarray  # (H, W, 3) uint8, in the colours of `profile`
    alpha: np.ndarray | None = None  # (H, W) uint8, where the picture has transparency
    profile: bytes | None = None  # an RGB ICC profile; None means sRGB

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]

    def resized(self, size: tuple[int, int]) -> "Photo":
        if size == self.size:
            return self
        alpha = None if self.alpha is None else resample(self.alpha, size)
        return replace(self, rgb=resample(self.rgb, size), alpha=alpha)

    def within(self, side: int) -> "Photo":
        """This photo, reduced if a side is longer than `side`."""
        return self.resized(fit(self.size, side))

    def to_srgb(self) -> np.ndarray:
        """(H, W, 3) sRGB on white: what a person sees, and so what the network is shown."""
        rgb = colour.convert(Image.fromarray(self.rgb), self.profile, None) if self.profile else self.rgb
        if self.alpha is None:
            return rgb
        return 255 - cv2.multiply(255 - rgb, cv2.merge([self.alpha] * 3), scale=1 / 255)


Source = str | os.PathLike[str] | Image.Image | np.ndarray | Photo


def fit(size: tuple[int, int], side: int) -> tuple[int, int]:
    """`size`, reduced in proportion if it is longer than `side`."""
    scale = min(side / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resample(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize with Pillow's antialiased bilinear filter, the one that the networks are trained on."""
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR, reducing_gap=2))


def read_photo(source: Source) -> Photo:
    """A path, a PIL image, or an array of shape (H, W), (H, W, 3) or (H, W, 4) in RGB order."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    with _opened(source) as image:
        return _decode(image, _profile(image))


def read_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """A ground-truth mask as (H, W) bool: 0/255, 0/1, 1-bit, coloured and transparent files all agree."""
    with _opened(path) as image:
        if image.mode.startswith(DEEP_MODES):  # a 1 would round to 0 in eight bits
            level = np.asarray(ImageOps.exif_transpose(image))
        else:
            photo = _decode(image, None)
            level = np.maximum.reduce(cv2.split(photo.rgb))
            if photo.alpha is not None:
                level = cv2.multiply(level, photo.alpha, scale=1 / 255) if level.any() else photo.alpha
    return level > float(level.max()) * 128 / 255


def read_map(path: str | os.PathLike[str], size: tuple[int, int]) -> np.ndarray:
    """A model's soft answer, as uint8 at `size`: a grey picture's levels, or a cut-out's alpha."""
    picture = read_photo(path)
    return resample(picture.rgb[..., 0] if picture.alpha is None else picture.alpha, size)


def read_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The upright width and height, without decoding a photo's pixels."""
    with _opened(path) as image:
        # Pillow reports a TIFF's size upright already.
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


@contextmanager
def _opened(source: str | os.PathLike[str] | Image.Image) -> Iterator[Image.Image]:
    """An image of an allowed size. Whatever goes wrong while it is read becomes an error that names it."""
    name = "the image" if isinstance(source, Image.Image) else os.fspath(source)
    too_large = f"{name}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        image = source if isinstance(source, Image.Image) else Image.open(source, formats=READ_FORMATS)
        try:
            if image.width * image.height > MAX_PIXELS:
                raise SE2NetError(too_large)
            if not image.width * image.height:
                raise SE2NetError(f"{name}: it has no pixels")
            yield image
        finally:
            if image is not source:
                image.close()
    except SE2NetError:
        raise
    except Image.DecompressionBombError as error:
        raise SE2NetError(too_large) from error
    except UnidentifiedImageError as error:
        cause = "not an image in a format that SE²Net reads" if os.path.getsize(name) else "the file is empty"
        raise SE2NetError(f"{name}: {cause}") from error
    except Exception as error:  # decoders report damage with many exception types
        cause = getattr(error, "strerror", None) or f"damaged or cut off ({' '.join(str(error).split())})"
        raise SE2NetError(f"{name}: {cause}") from error


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise SE2NetError(f"an image array has shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}")
    return Image.fromarray(_eight_bit(array))


def _eight_bit(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    top = {"b": 1, "f": 1, "u": 65535 if array.itemsize == 2 else 255}.get(array.dtype.kind, 255)
    if not (array.min() >= 0 and array.max() <= top):
        raise SE2NetError(f"{array.dtype} pixels must lie in 0..{top}, not {array.min():g}..{array.max():g}")
    return (array * np.float32(255 / top) + 0.5).astype(np.uint8)


def _profile(image: Image.Image) -> bytes | None:
    primaries = image.info.get("nclx_profile", {}).get("color_primaries")
    # Pillow does not report an AVIF's colour box, and drops the file once the pixels are loaded.
    if isinstance(image, AvifImageFile) and image.fp and image.tile:
        image.fp.seek(0)
        primaries = int.from_bytes(image.fp.read(65_536).partition(b"colrnclx")[2][:2], "big")
    return image.info.get("icc_profile") or colour.profile_of_primaries(primaries)


def _decode(image: Image.Image, profile: bytes | None) -> Photo:
    image = ImageOps.exif_transpose(image)
    alpha = None
    if image.mode.startswith(DEEP_MODES):  # Pillow's own conversion would clip these to white
        deep = np.asarray(image)
        if "transparency" in image.info:
            alpha = np.where(deep == image.info["transparency"], 0, 255).astype(np.uint8)
        if image.mode == "I":
            deep = deep.clip(0, 65535).astype(np.uint16)
        elif image.mode == "F":  # a float file states no range
            deep = np.nan_to_num(deep).clip(0)
            deep /= max(deep.max(), 1)
        image = Image.fromarray(_eight_bit(deep))
    elif image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        image = image.convert("L") if image.mode == "LA" else image.convert("RGBA").convert("RGB")
    space = colour.colour_space(profile)
    foreign = (image.mode, space) in (("CMYK", "CMYK"), ("L", "GRAY"))
    rgb = colour.convert(image, profile if foreign else None, None)
    return Photo(rgb, None if alpha is None or alpha.min() == 255 else alpha, profile if space == "RGB" else None)


def to_uint8(values: np.ndarray) -> np.ndarray:
    """A map in 0..1 as uint8."""
    return cv2.convertScaleAbs(values, alpha=255).reshape(values.shape)


def to_image(pixels: np.ndarray | Photo) -> Image.Image:
    """A photo with its profile, uint8 pixels, or a map in 0..1, as a PIL image with no other metadata."""
    if isinstance(pixels, np.ndarray):
        return Image.fromarray(pixels if pixels.dtype == np.uint8 else to_uint8(pixels))
    image = Image.fromarray(pixels.rgb)
    if pixels.alpha is not None:
        image.putalpha(Image.fromarray(pixels.alpha))
    if pixels.profile:
        image.info["icc_profile"] = pixels.profile
    return image


def encode(pixels: np.ndarray | Photo, kind: str = "png") -> bytes:
    """The bytes of a "png", "webp" or "jpg" file. It carries the colour profile and nothing else: no EXIF."""
    image = to_image(pixels)
    if kind not in LONGEST_WRITTEN_SIDE:
        raise SE2NetError(f"cannot write {kind!r}: the formats are {', '.join(LONGEST_WRITTEN_SIDE)}")
    if max(image.size) > LONGEST_WRITTEN_SIDE[kind]:
        raise SE2NetError(f"a {kind} file holds {LONGEST_WRITTEN_SIDE[kind]} pixels a side at most: use png")
    if kind == "jpg" and image.mode == "RGBA":
        raise SE2NetError(NO_ALPHA_IN_JPEG)
    file, profile = io.BytesIO(), image.info.get("icc_profile")
    if kind == "png":
        image.save(file, "PNG", icc_profile=profile, compress_level=1)
    elif kind == "webp":  # lossless and exact, or colour would come back under alpha 0
        image.save(file, "WEBP", icc_profile=profile, lossless=True, exact=True, quality=0, method=0)
    else:
        image.save(file, "JPEG", icc_profile=profile, quality=95, subsampling=0)
    return file.getvalue()


def encode_preview(pixels: np.ndarray | Photo) -> bytes:
    """A small, lossy WebP for the page to show."""
    image = to_image(pixels)
    image.save(file := io.BytesIO(), "WEBP", icc_profile=image.info.get("icc_profile"), quality=88, method=0)
    return file.getvalue()


def write_image(pixels: np.ndarray | Photo, path: str | os.PathLike[str]) -> None:
    """Write a PNG, WebP or JPEG, as the suffix says: whole or not at all."""
    kind = Path(path).suffix.lower().lstrip(".").replace("jpeg", "jpg")
    atomic_write(Path(path), encode(pixels, kind))
