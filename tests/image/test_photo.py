import numpy as np
import pytest
from forms import BROKEN
from helpers import COFFEE, pixels
from PIL import Image

from se2net import SE2NetError
from se2net.image import Photo, colour, encode, read_mask, read_photo, read_size, write_image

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


def test_an_avif_that_only_names_display_p3_keeps_its_colours(tmp_path):
    Image.new("RGB", (64, 64), (200, 80, 60)).save(tmp_path / "srgb.avif", quality=100)
    assert read_photo(tmp_path / "srgb.avif").profile is None
    named = (tmp_path / "srgb.avif").read_bytes().replace(b"colrnclx\0\x01", b"colrnclx\0\x0c")
    (tmp_path / "p3.avif").write_bytes(named)
    with Image.open(tmp_path / "p3.avif") as opened:
        for source in (tmp_path / "p3.avif", opened):
            np.testing.assert_allclose(read_photo(source).to_srgb()[0, 0], (216, 69, 50), atol=3)


def test_masks_of_every_kind_give_one_label(tmp_path):
    mask = RAMP > 99
    grey = mask.astype(np.uint8)
    kinds = [mask, grey, grey * 255, grey.astype(np.uint16), np.dstack([grey] * 3), np.dstack([grey * 255] * 3)]
    kinds += [np.dstack([grey * 128, 0 * grey, 0 * grey]), np.dstack([grey * 0 + 255] * 3 + [grey * 255])]
    indexed = Image.fromarray(grey).convert("P")
    indexed.putpalette([0, 0, 0, 128, 0, 0])
    for i, image in enumerate([*map(Image.fromarray, kinds), indexed]):
        image.save(tmp_path / "mask.png")
        np.testing.assert_array_equal(read_mask(tmp_path / "mask.png"), mask, f"kind {i}")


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
