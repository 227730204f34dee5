"""TIFF files: the forms that Pillow would misread, thumbnails, and the camera raw files that look like TIFF."""

from typing import IO

from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    EXTRASAMPLES,
    PHOTOMETRIC_INTERPRETATION,
    PLANAR_CONFIGURATION,
    SAMPLEFORMAT,
    SUBIFD,
    ImageFileDirectory_v2,
    TiffImageFile,
)

from se2net.errors import SE2NetError

RAW = "a camera raw file, which SE²Net does not develop: export it as JPEG, PNG or TIFF"
NEW_SUBFILE_TYPE, DNG_VERSION = 254, 50706  # tags
SENSOR_DATA = (32803, 34892)  # photometric interpretations: a colour filter array, and linear raw
MOST_THUMBNAILS = 16  # pages that are passed over in search of a full one


def go_to_full_page(image: TiffImageFile) -> None:
    """Pass over the first pages while they are marked as reduced copies, if a page that is not follows them."""
    for page in range(MOST_THUMBNAILS):
        try:
            image.seek(page)
        except EOFError:
            break
        if _is_raw(image.tag_v2) or not _is_reduced(image.tag_v2):
            return
    image.seek(0)


def check(tags: ImageFileDirectory_v2, bands: int) -> None:
    """Refuse a page that Pillow would decode wrongly, or that is only a preview of the file's picture."""
    if _is_raw(tags):
        raise SE2NetError(RAW)
    bits = max(tags.get(BITSPERSAMPLE, (1,)))
    unsigned = tags.get(SAMPLEFORMAT, (1,))[0] == 1
    inverted = tags.get(PHOTOMETRIC_INTERPRETATION) == 0
    planar = tags.get(PLANAR_CONFIGURATION) == 2 and bands > 1
    if bits > 8 and (inverted or planar or (unsigned and bits != 16)):
        raise SE2NetError(_describe_unread(tags))


def why_unread(file: IO[bytes], start: bytes) -> str:
    """Say what a TIFF is that Pillow does not open. `start` is its first bytes."""
    tags = ImageFileDirectory_v2(start[:8])
    file.seek(tags.next)
    tags.load(file)
    if _is_raw(tags):
        return RAW
    return _describe_unread(tags) if BITSPERSAMPLE in tags else "a TIFF that is damaged or cut off"


def _is_reduced(tags: ImageFileDirectory_v2) -> bool:
    return bool(tags.get(NEW_SUBFILE_TYPE, 0) & 1)


def _is_raw(tags: ImageFileDirectory_v2) -> bool:
    """Nikon's and Sony's files have no mark but their layout: a preview, with the sensor's data in a subdirectory."""
    is_preview = _is_reduced(tags) and SUBIFD in tags
    return is_preview or DNG_VERSION in tags or tags.get(PHOTOMETRIC_INTERPRETATION) in SENSOR_DATA


def _describe_unread(tags: ImageFileDirectory_v2) -> str:
    bits, kinds = tags[BITSPERSAMPLE], {0: "white-is-zero grey", 1: "grey", 2: "RGB", 5: "CMYK"}
    words = [f"{max(bits)}-bit"]
    if tags.get(SAMPLEFORMAT, (1,))[0] == 3:
        words.append("floating-point")
    if tags.get(PLANAR_CONFIGURATION) == 2:
        words.append("planar")
    words.append(kinds.get(tags.get(PHOTOMETRIC_INTERPRETATION, -1), "colour"))
    if EXTRASAMPLES in tags:
        words.append("with alpha")
    return f"a TIFF in {' '.join(words)}, which SE²Net does not read: save it as 8-bit RGB"
