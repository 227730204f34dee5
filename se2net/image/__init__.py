"""Photos and label masks: reading, writing and colour."""

from se2net.image.labels import read_map, read_mask
from se2net.image.photo import MAX_PIXELS, WHOLE, Photo, Window, fit, resample, to_uint8
from se2net.image.read import SUFFIXES, Source, is_image, read_photo, read_size
from se2net.image.write import NO_ALPHA_IN_JPEG, encode, encode_preview, format_of, to_image, write_image

__all__ = [
    "MAX_PIXELS",
    "NO_ALPHA_IN_JPEG",
    "SUFFIXES",
    "WHOLE",
    "Photo",
    "Source",
    "Window",
    "encode",
    "encode_preview",
    "fit",
    "format_of",
    "is_image",
    "read_map",
    "read_mask",
    "read_photo",
    "read_size",
    "resample",
    "to_image",
    "to_uint8",
    "write_image",
]
