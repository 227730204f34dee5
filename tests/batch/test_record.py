"""Which results may be replaced, and what counts as done."""

import os
import shutil
import sqlite3
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from io import BytesIO
from types import SimpleNamespace

import pytest
from helpers import CAT, COFFEE, ROOT, pixels
from PIL import Image

from se2net.batch import record
from se2net.files import atomic_write


def encoded(image, kind="PNG"):
    image.save(file := BytesIO(), kind)
    return file.getvalue()


@contextmanager
def pipe(data):
    """What the shell's <(...) gives. Its name is the same each time."""
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    os.dup2(reading, 200)
    os.close(reading)
    try:
        yield "/dev/fd/200"
    finally:
        os.close(200)


@pytest.fixture
def stdin(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=BytesIO(data), isatty=lambda: False))


@pytest.mark.parametrize("output", ["mask", "stages"])
def test_a_mended_result_is_replaced_only_by_another_mended_one(quick, photos, tmp_path, output):
    folder, options = photos("a.jpg", "b.jpg"), ("-o", tmp_path / "out", "--output", output)
    result = tmp_path / "out" / ("a.png" if output == "mask" else "a/region-fusion.png")
    quick(folder, *options)
    plain = result.read_bytes()
    assert quick(folder / "a.jpg", *options, "--box", "2,2,10,10").status == 0
    mended = result.read_bytes()
    again = quick(folder, *options)
    assert again.status == 0 and "note: " in again.err and "1 of 2 written" in again.err and "1 kept" in again.err
    assert result.read_bytes() == mended != plain
    assert quick(folder / "a.jpg", *options, "--box", "9,9,19,19").status == 0 and result.read_bytes() != mended
    assert quick(folder, *options, "--overwrite").status == 0 and result.read_bytes() == plain


@pytest.mark.parametrize("options", [[], ["--output", "stages"], ["--box", "2,2,10,10"]])
def test_another_photo_of_the_same_name_does_not_replace_a_result(quick, photos, tmp_path, options):
    folder, out = photos("d1/IMG.jpg", "d2/IMG.jpg"), tmp_path / "out"
    quick(folder / "d1", "-o", out, *options)
    second = quick(folder / "d2", "-o", out, *options)
    assert second.status == 1 and "the result of another photo" in second.err
    assert {Image.open(path).width for path in out.rglob("*.png")} == {20}


def test_a_moved_photo_is_the_same_photo(quick, photos, tmp_path):
    quick(photos("a.jpg"), "-o", tmp_path / "out")
    (tmp_path / "in").rename(tmp_path / "moved")
    assert quick(tmp_path / "moved", "-o", tmp_path / "out", "--output", "mask").status == 0
    assert Image.open(tmp_path / "out/a.png").mode == "L"


def test_piped_photos_are_told_apart_by_their_contents(quick, stdin, tmp_path):
    for photo, status in ((CAT, 0), (CAT, 0), (COFFEE, 1)):
        stdin(photo.read_bytes())
        assert quick("-", "-o", tmp_path / "cut.png").status == status
    assert Image.open(tmp_path / "cut.png").size == Image.open(CAT).size


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd")
@pytest.mark.parametrize("option", [["--mask"], ["--margin", "20%", "--background"]])
def test_another_piped_mask_or_background_is_noticed(quick, photos, tmp_path, option):
    folder = photos("a.jpg")
    for level, done in ((130, False), (200, False), (200, True)):
        with pipe(encoded(Image.new("L", (20, 20), level))) as name:
            assert ("done already" in quick(folder, "-o", tmp_path / "out", *option, name).err) == done
        assert pixels(tmp_path / "out/a.png")[0, 0, -1] == level


@pytest.mark.parametrize("refused_first", [False, True])
def test_a_deleted_stage_map_is_made_again(quick, photos, tmp_path, refused_first):
    arguments, victim = (photos("a.jpg"), "-o", tmp_path, "--output", "stages"), tmp_path / "a/region-stage-1.png"
    quick(*arguments)
    if refused_first:
        victim.write_bytes(b"retouched")
        assert quick(*arguments).status == 1
    victim.unlink()
    assert "done already" not in quick(*arguments).err and victim.exists()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "BMP", "PPM", "TIFF"])
def test_a_stream_of_frames_is_refused_and_one_frame_is_not(quick, stdin, tmp_path, kind):
    frames = [encoded(Image.new("RGB", (20, 20), (level, 0, 0)), kind) for level in (0, 90, 200)]
    stdin(b"".join(frames))
    done = quick("-", "-o", tmp_path / "cut.png")
    assert done.status == 1 and "several pictures" in done.err and not (tmp_path / "cut.png").exists()
    stdin(frames[0])
    assert quick("-", "-o", tmp_path / "cut.png").status == 0


def test_a_phone_s_jpeg_with_a_depth_map_is_one_picture(quick, stdin, forms, tmp_path):
    stdin((forms / "same/mpo.jpg").read_bytes())
    assert quick("-", "-o", tmp_path / "cut.png").status == 0


def test_a_file_that_we_cannot_write_is_not_made_a_folder(quick, tmp_path):
    done = quick(CAT, "-o", tmp_path / "cut.tiff")
    assert done.status == 1 and ".png, .webp, .jpg" in done.err and not list(tmp_path.iterdir())
    assert quick(CAT, "-o", tmp_path / "v1.2").status == 0


@pytest.mark.parametrize(("stream", "source"), [("stdout", CAT), ("stdin", "-")])
def test_a_terminal_is_no_pipe(quick, monkeypatch, stream, source):
    monkeypatch.setattr(getattr(sys, stream), "isatty", lambda: True)
    done = quick(source, "-o", "-")
    assert done.status == 1 and "a terminal" in done.err and not done.out


@pytest.mark.parametrize("lock", ["EXCLUSIVE", "IMMEDIATE"])
def test_a_locked_record_ends_the_run_soon(quick, photos, tmp_path, monkeypatch, lock):
    monkeypatch.setattr(record, "WAIT_SECONDS", 1)
    folder = photos(*(f"{i}.jpg" for i in range(40)))
    quick(folder / "0.jpg", "-o", tmp_path / "out")
    with closing(sqlite3.connect(tmp_path / "out" / record.FILE)) as other:
        other.execute(f"BEGIN {lock}")
        start = time.monotonic()
        done = quick(folder, "-o", tmp_path / "out")
    assert done.status == 1 and done.err.count("is locked") == 1 and "nobrl" in done.err
    assert time.monotonic() - start < 20


def test_a_damaged_record_names_a_remedy_that_works(quick, photos, tmp_path):
    arguments = photos("a.jpg", "b.jpg"), "-o", tmp_path / "out", "--overwrite"
    quick(*arguments)
    (tmp_path / "out" / record.FILE).write_bytes(b"not a database" * 100)
    done = quick(*arguments)
    assert done.status == 1 and done.err.count("is damaged") == 1 and "Delete it" in done.err
    (tmp_path / "out" / record.FILE).unlink()
    assert quick(*arguments).status == 0


def test_a_version_1_record_opens_whole(quick, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/record-1", tmp_path / "folder")
    before = (folder / "a.png").read_bytes()
    with closing(sqlite3.connect(folder / record.FILE)) as database:
        ((job,),) = database.execute("SELECT job FROM finished")
    done = quick(folder, "-o", folder)
    assert "0 of 1 written" in done.err and "older SE²Net" in done.err and (folder / "a.png").read_bytes() == before
    assert record.Record(folder).is_done(folder.resolve() / "a.png", job)
    assert quick(folder, "-o", folder, "--overwrite").status == 0
    assert quick(folder, "-o", folder, "--output", "mask").status == 0


def test_threads_can_save_to_one_path_and_the_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: atomic_write(tmp_path / "a.png", bytes([n]) * 9999), range(100)))
    assert len(set((tmp_path / "a.png").read_bytes())) == 1
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [
        stat.S_IMODE((tmp_path / "usual").stat().st_mode)
    ] * 2


def test_a_link_at_a_temporary_name_that_was_used_before_is_not_followed(tmp_path, monkeypatch):
    seen, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: seen.extend((tmp_path / "out").iterdir()) or fsync(file))
    atomic_write(tmp_path / "out/a.png", b"first")
    (tmp_path / "victim").write_bytes(b"mine")
    seen[0].symlink_to(tmp_path / "victim")
    atomic_write(tmp_path / "out/a.png", b"second")
    assert (tmp_path / "victim").read_bytes() == b"mine" and (tmp_path / "out/a.png").read_bytes() == b"second"
