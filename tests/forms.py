"""One photo in the forms that cameras, phones and editors produce."""

import io
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image

from se2net.image import colour

TURN = Image.Transpose
STORED_AS = {
    2: TURN.FLIP_LEFT_RIGHT,
    3: TURN.ROTATE_180,
    4: TURN.FLIP_TOP_BOTTOM,
    5: TURN.TRANSPOSE,
    6: TURN.ROTATE_90,
    7: TURN.TRANSVERSE,
    8: TURN.ROTATE_270,
}
BROKEN = {
    "modern.jxl": "JPEG XL",
    "cut-off.jpg": "damaged or cut off",
    "nearly-whole.jpg": "damaged or cut off",
    "empty.png": "the file is empty",
    "web-page.jpg": "not an image",
    "drawing.png": "not an image",
    "121-megapixels.png": "limit of 120 megapixels",
    "900-megapixels.png": "limit of 120 megapixels",
}


def exif(orientation):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    tags[ExifTags.IFD.GPSInfo] = {1: "N", 2: (1.0, 2.0, 3.0)}
    return tags.tobytes()


def write_same(photo, out):
    """Each of these is `photo` once it is upright."""
    out.mkdir()
    for orientation, turn in STORED_AS.items():
        photo.transpose(turn).save(out / f"exif{orientation}.jpg", quality=95, exif=exif(orientation))
    sideways = photo.transpose(STORED_AS[6])
    for name in ("iphone.HEIC", "turned.avif", "turned.webp", "turned.png"):
        sideways.save(out / name, quality=95, exif=exif(6))
    sideways.save(out / "turned.tiff", tiffinfo={ExifTags.Base.Orientation: 6})
    sideways.save(out / "mpo.jpg", "MPO", quality=95, exif=exif(6), save_all=True, append_images=[sideways.reduce(4)])
    photo.save(out / "profiled.JPEG", quality=95, progressive=True, icc_profile=colour.SRGB)
    photo.save(out / "bad-profile.jpg", quality=95, icc_profile=b"not a profile")
    photo.save(out / "cut-profile.jpg", quality=95, icc_profile=colour.SRGB[:-60])
    sideways.save(jpeg := io.BytesIO(), "JPEG", quality=95, exif=exif(6))
    (out / "no-end-marker.jpe").write_bytes(jpeg.getvalue()[:-2])
    tags = Image.Exif()
    tags.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "camera"})
    mistyped = tags.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")  # text as XResolution
    sideways.save(out / "mistyped-exif.jpg", quality=95, exif=mistyped)
    photo.save(out / "portable.pnm", "PPM")
    photo.convert("CMYK").save(out / "cmyk.jpg", quality=95)
    photo.convert("RGBA").save(out / "opaque-alpha.png")
    photo.quantize(256).save(out / "palette.png")
    photo.save(out / "animated.gif", save_all=True, append_images=[Image.new("RGB", photo.size)])
    photo.save(out / "really-a-png.jpg", "PNG")
    photo.save(out / "фото 【1】 é #2%20&.bmp")


def png_that_claims(width, height):
    Image.new("1", (8, 8)).save(file := io.BytesIO(), "PNG")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def write_broken(out):
    out.mkdir()
    noise = np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)
    Image.fromarray(noise).save(jpeg := io.BytesIO(), "JPEG")
    (out / "cut-off.jpg").write_bytes(jpeg.getvalue()[: jpeg.tell() // 2])
    (out / "nearly-whole.jpg").write_bytes(jpeg.getvalue()[:-40])
    (out / "modern.jxl").write_bytes(b"\xff\x0a" + bytes(60))
    (out / "empty.png").write_bytes(b"")
    (out / "web-page.jpg").write_text("<!doctype html><title>404</title>")
    (out / "drawing.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    (out / "121-megapixels.png").write_bytes(png_that_claims(11_000, 11_000))
    (out / "900-megapixels.png").write_bytes(png_that_claims(30_000, 30_000))
