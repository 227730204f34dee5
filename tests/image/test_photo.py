import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from forms import BROKEN
from helpers import COFFEE, ROOT, pixels
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from se2net import SE2NetError
from se2net.image import Photo, colour, encode, read_photo, read_size, write_image

RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


def test_every_form_reads_as_the_upright_photo(forms):
    for path in (forms / "same").iterdir():
        photo = read_photo(path)
        assert photo.size == read_size(path) == (600, 400), path.name
        assert photo.alpha is None and np.abs(photo.rgb - pixels(COFFEE).astype(int)).mean() < 4, path.name


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_cause(forms, name):
    with pytest.raises(SE2NetError, match=f"^[^\n]*{name}: [^\n]*{BROKEN[name]}[^\n]*$"):
        read_photo(forms / "broken" / name)


def test_120_megapixels_are_allowed(tmp_path):
    Image.new("1", (12_000, 10_000)).save(tmp_path / "large.bmp")
    assert read_size(tmp_path / "large.bmp") == (12_000, 10_000)


@pytest.mark.parametrize("name", ["deep.png", "deep.tiff", "deep.pgm"])
def test_16_bits_are_scaled_and_not_clipped(tmp_path, name):
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / name)
    np.testing.assert_array_equal(read_photo(tmp_path / name).rgb[..., 1], RAMP)


@pytest.mark.parametrize(
    "array", [RAMP, RAMP[..., None], RAMP / 255, RAMP.astype(int), RAMP.astype(np.uint16) * 257, np.dstack([RAMP] * 3)]
)
def test_arrays(array):
    np.testing.assert_array_equal(read_photo(array).rgb, np.dstack([RAMP] * 3))


@pytest.mark.parametrize("array", [np.zeros((3, 8, 8)), np.zeros((0, 8, 3)), RAMP * 1.0, np.full((4, 4), np.nan)])
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(SE2NetError, match="shape|must lie in"):
        read_photo(array)


def test_palette_transparency_is_kept(tmp_path):
    Image.fromarray(RAMP).convert("P").save(tmp_path / "keyed.png", transparency=7)
    np.testing.assert_array_equal(read_photo(tmp_path / "keyed.png").alpha == 0, RAMP == 7)


def test_a_heic_that_only_names_display_p3_keeps_its_colours(tmp_path):
    tags = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}
    Image.new("RGB", (64, 64), (200, 80, 60)).save(tmp_path / "p3.heic", quality=100, **tags)
    np.testing.assert_allclose(read_photo(tmp_path / "p3.heic").to_srgb()[0, 0], (216, 69, 50), atol=3)


def test_a_4_bit_grey_png_keeps_its_transparent_level():
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    header = chunk(b"IHDR", struct.pack(">2I5B", 32, 32, 4, 0, 0, 0, 0)) + chunk(b"tRNS", b"\0\x05")
    rows = chunk(b"IDAT", zlib.compress((b"\0" + b"\x55" * 8 + b"\xaa" * 8) * 32))
    alpha = read_photo(b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")).alpha
    assert not alpha[:, :16].any() and (alpha[:, 16:] == 255).all()


def test_a_cut_off_avif_is_named_as_one(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "whole.avif")
    with pytest.raises(SE2NetError, match="an AVIF that is damaged"):
        read_photo((tmp_path / "whole.avif").read_bytes()[:100])


def test_an_avif_that_only_names_display_p3_keeps_its_colours(tmp_path):
    Image.new("RGB", (64, 64), (200, 80, 60)).save(tmp_path / "srgb.avif", quality=100)
    assert read_photo(tmp_path / "srgb.avif").profile is None
    named = (tmp_path / "srgb.avif").read_bytes().replace(b"colrnclx\0\x01", b"colrnclx\0\x0c")
    (tmp_path / "p3.avif").write_bytes(named)
    with Image.open(tmp_path / "p3.avif") as opened:
        for source in (tmp_path / "p3.avif", opened):
            np.testing.assert_allclose(read_photo(source).to_srgb()[0, 0], (216, 69, 50), atol=3)


def test_an_hdr_avif_is_noted_and_a_cropped_one_refused(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "plain.avif")
    plain = (tmp_path / "plain.avif").read_bytes()
    assert "HDR" in read_photo(plain.replace(b"colrnclx\0\x01\0\x0d", b"colrnclx\0\x09\0\x10")).notes[0]

    with Image.open(tmp_path / "plain.avif") as opened:
        opened.fp = io.BytesIO(b"\0\0\0\x28clap" + struct.pack(">8I", 32, 1, 32, 1, 0, 1, 0, 1))  # Pillow writes none
        with pytest.raises(SE2NetError, match="crop box"):
            read_photo(opened)


def test_an_avif_is_read_up_to_pillow_s_limit_which_stays_as_it_was(tmp_path, monkeypatch):
    Image.new("RGB", (640, 480)).save(tmp_path / "large.avif")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 640 * 480)
    assert read_photo(tmp_path / "large.avif").rgb.shape == (480, 640, 3)
    assert Image.MAX_IMAGE_PIXELS == 640 * 480


def test_a_loaded_avif_is_read(tmp_path):
    Image.new("RGB", (64, 48), (200, 80, 60)).save(tmp_path / "photo.avif", quality=100)
    with Image.open(tmp_path / "photo.avif") as opened:
        opened.load()
    np.testing.assert_allclose(read_photo(opened).rgb[0, 0], (200, 80, 60), atol=3)


def test_a_turned_uncompressed_tiff(tmp_path):
    Image.fromarray(RAMP[:8]).save(tmp_path / "turned.tif", tiffinfo={274: 6})
    np.testing.assert_array_equal(read_photo(tmp_path / "turned.tif").rgb[..., 0], np.rot90(RAMP[:8], -1))


def test_a_rare_tiff_is_refused_by_name(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16)).save(tmp_path / "inverted.tif", tiffinfo={262: 0})
    with pytest.raises(SE2NetError, match="16-bit white-is-zero grey"):
        read_photo(tmp_path / "inverted.tif")


def test_later_frames_and_hdr_are_noted(forms, tmp_path):
    assert "only the first" in read_photo(forms / "same/animated.gif").notes[0]
    assert not read_photo(forms / "same/mpo.jpg").notes
    Image.new("RGB", (64, 64)).save(tmp_path / "hdr.heic", color_primaries=9, transfer_characteristics=16)
    assert "HDR" in read_photo(tmp_path / "hdr.heic").notes[0]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_dpi_is_kept(tmp_path, suffix):
    Image.fromarray(RAMP).save(tmp_path / "scan.jpg", dpi=(300, 300))
    write_image(read_photo(tmp_path / "scan.jpg"), tmp_path / f"out.{suffix}")
    assert Image.open(tmp_path / f"out.{suffix}").info["dpi"] == pytest.approx((300, 300), abs=0.01)


@pytest.mark.parametrize("source", [b"\0" * 400_000, 7, None, [1], io.StringIO("a")], ids=type)
def test_what_is_no_source_gets_a_short_error(source):
    with pytest.raises(SE2NetError, match="^the image: .{10,100}$"):
        read_photo(source)


def test_reading_a_heic_changes_nothing_of_pillow_s(forms):
    code = (
        "import sys, warnings, numpy, cv2; from PIL import Image; filters = list(warnings.filters);"
        "from se2net.image import read_photo; size = read_photo(sys.argv[1]).size;"
        "print(size, 'HEIF' in Image.OPEN, warnings.filters == filters)"
    )
    line = [sys.executable, "-c", code, forms / "same/iphone.HEIC"]
    assert subprocess.check_output(line, text=True, cwd=ROOT).strip() == "(600, 400) False True"


@pytest.mark.parametrize("suffix", ["png", "webp", "JPEG"])
def test_a_written_file_keeps_its_profile(tmp_path, suffix):
    profile = colour.profile_of_primaries(12)
    write_image(Photo(np.full((8, 8, 3), (200, 80, 60), np.uint8), profile=profile), tmp_path / f"a.{suffix}")
    photo = read_photo(tmp_path / f"a.{suffix}")
    assert photo.profile == profile
    np.testing.assert_allclose(photo.rgb[0, 0], (200, 80, 60), atol=1)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(b"old")

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_image(RAMP, tmp_path / "a.png")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_webp_s_size_limit_is_a_clear_error():
    with pytest.raises(SE2NetError, match="16383 pixels a side"):
        encode(np.zeros((1, 17_000), np.uint8), "webp")


@pytest.mark.parametrize("tags", [{50706: b"\1\4\0\0"}, {254: 1, 330: 8}, {262: 32803}], ids=["dng", "nef", "pef"])
def test_a_camera_raw_file_is_refused_by_name(tmp_path, tags):
    Image.fromarray(RAMP).save(tmp_path / "raw.tif", tiffinfo=tags)
    data = (tmp_path / "raw.tif").read_bytes()
    if 262 in tags:  # Pillow writes its own value there
        data = data.replace(struct.pack("<HHIH", 262, 3, 1, 1), struct.pack("<HHIH", 262, 3, 1, tags[262]))
    with pytest.raises(SE2NetError, match="camera raw"):
        read_photo(data)


@pytest.mark.parametrize("start", [b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW "])
def test_a_raw_file_with_a_signature_is_refused_by_name(start):
    with pytest.raises(SE2NetError, match="camera raw"):
        read_photo(start + bytes(100))


@pytest.mark.parametrize("pages", [[(8, 1), (16, 0)], [(16, 1)], [(16, 0), (16, 0)]])
def test_a_tiff_gives_its_first_page_that_is_no_thumbnail(tmp_path, pages):
    with AppendingTiffWriter(tmp_path / "scan.tif", new=True) as file:
        for side, reduced in pages:
            Image.fromarray(RAMP[:side, :side]).save(file, "TIFF", tiffinfo={254: reduced})
            file.newFrame()
    photo = read_photo(tmp_path / "scan.tif")
    np.testing.assert_array_equal(photo.rgb[..., 0], RAMP)
    assert read_size(tmp_path / "scan.tif") == (16, 16) and bool(photo.notes) == (pages == [(16, 0), (16, 0)])
