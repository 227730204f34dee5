import shutil
from pathlib import Path

import numpy as np
import pytest
from forms import BROKEN
from helpers import CAT, COFFEE, iou, pixels
from PIL import Image

from se2net.batch import jobs as batch
from se2net.batch import outputs
from se2net.batch.outputs import Output
from se2net.predictor import Predictor
from se2net.refine import Settings
from se2net.stream import THREADS, detect_files


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def quick(command, tiny_model):
    return lambda *arguments: command("predict", "--model", tiny_model, "--no-crf", *arguments)


@pytest.fixture
def photos(tmp_path):
    def make(*files):
        for i, name in enumerate(files):
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (20 + i, 20), "red").save(tmp_path / "in" / name)
        return tmp_path / "in"

    return make


def test_every_form_is_cut_out_and_every_broken_file_is_named(command, forms, coffee, tmp_path):
    done = command("predict", forms, "-r", "-o", tmp_path)
    assert done.status == 1 and all(f"{name}: " in done.err for name in BROKEN)
    assert len(names(tmp_path)) == len(names(forms / "same"))
    for path in (tmp_path / "same").iterdir():
        rgba = pixels(path)
        assert iou(rgba[..., 3] > 127, coffee.mask > 0.5) > 0.95, path.name
        assert not rgba[rgba[..., 3] == 0].any() and set(Image.open(path).info) <= {"icc_profile"}


def test_the_other_outputs(command, coffee, forms, tmp_path):
    for kind in ("mask", "edge", "stages"):
        assert command("predict", COFFEE, "-o", tmp_path / kind, "--output", kind).status == 0
    assert np.abs(pixels(tmp_path / "mask/coffee.png") / 255 - coffee.mask).max() < 0.003
    assert np.abs(pixels(tmp_path / "edge/coffee.png") / 255 - coffee.edge).max() < 0.003
    steps = ["fusion", "stage-1", "stage-2", "stage-3"]
    assert names(tmp_path / "stages") == [f"coffee/{branch}-{s}.png" for branch in ("edge", "region") for s in steps]

    tagged = forms / "same/exif6.jpg"
    command("predict", tagged, "-o", tmp_path, "--format", "webp")
    command("predict", tagged, "-o", tmp_path, "--format", "jpg", "--background", "white", "--crop")
    rgba, cropped = pixels(tmp_path / "exif6.webp"), pixels(tmp_path / "exif6.jpg")
    assert (rgba[..., 3] == 0).any() and not rgba[rgba[..., 3] == 0].any()
    assert cropped.shape[1] < 450 and cropped[0, 0].min() > 250
    assert not any(Image.open(tmp_path / f"exif6.{suffix}").getexif() for suffix in ("webp", "jpg"))


def test_nothing_salient_is_said(command, tmp_path):
    Image.new("RGB", (640, 480), "white").save(tmp_path / "blank.png")
    done = command("predict", tmp_path / "blank.png", "-o", tmp_path / "out")
    assert done.status == 0 and "blank.png: nothing salient" in done.err


def test_shared_stems_each_get_an_output(quick, photos, tmp_path):
    folder = photos("a.jpg", "A.png", "b.jpg", "deep/b.jpg", "._b.jpg")
    quick(folder, "-o", tmp_path / "flat")
    assert names(tmp_path / "flat") == ["A.png.png", "a.jpg.png", "b.png"]
    quick(folder / "b.jpg", folder / "deep/b.jpg", folder / "b.jpg", "-o", tmp_path / "two")
    assert [Image.open(tmp_path / "two" / name).width for name in names(tmp_path / "two")] == [23, 22]


def test_results_inside_the_input_folder_are_not_taken_for_inputs(quick, photos):
    folder = photos("a.jpg", "deep/b.jpg")
    for _ in range(2):
        quick(folder, "-r", "-o", folder / "out")
    assert names(folder / "out") == ["a.png", "deep/b.png"]


def test_no_photo_beside_the_inputs_is_replaced(quick, photos):
    folder = photos("a.png", "b.jpg", "b.png", "c.jpg")
    before = {name: (folder / name).read_bytes() for name in names(folder)}
    assert quick(folder / "a.png", folder / "b.jpg", folder / "c.jpg", "-o", folder).status == 0
    assert {name: (folder / name).read_bytes() for name in before} == before
    assert set(names(folder)) - set(before) == {"a.png.png", "b.jpg.png", "c.png"}


def test_the_background_picture_is_not_replaced(quick, photos):
    folder = photos("a.jpg", "out/a.png")
    quick(folder / "a.jpg", "-o", folder / "out", "--background", folder / "out/a.png")
    assert [Image.open(folder / "out" / name).width for name in ("a.jpg.png", "a.png")] == [20, 21]


@pytest.mark.parametrize("out", ["out", "in"])
def test_an_interrupted_run_goes_on(quick, photos, tmp_path, monkeypatch, out):
    folder, written, write = photos(*(f"{i}.jpg" for i in range(8))), [], outputs.write_image

    def stop_at_five(picture, path):
        if stopping and path.stem >= "5":
            raise KeyboardInterrupt
        written.append(path.name)
        write(picture, path)

    monkeypatch.setattr(outputs, "write_image", stop_at_five)
    stopping = True
    assert quick(folder, "-o", tmp_path / out).status == 130
    shutil.copy(CAT, folder / "1.jpg")
    stopping, written[:] = False, []
    assert quick(folder, "-o", tmp_path / out).status == 0
    assert sorted(written) == ["1.png", "5.png", "6.png", "7.png"]
    assert [name for name in names(tmp_path / out) if "jpg" not in name[-3:]] == [f"{i}.png" for i in range(8)]


def test_only_a_few_photos_are_in_memory_at_once(predictor, monkeypatch, tmp_path):
    prepared = []
    monkeypatch.setattr(Predictor, "prepare", lambda self, photo: prepared.append(1) or np.zeros((28, 28, 3), np.uint8))
    outcomes = batch.run(predictor, [batch.Job(CAT, tmp_path / f"{i}.png") for i in range(1000)], Settings(), Output())
    next(outcomes)
    outcomes.close()
    assert len(prepared) <= 2 * THREADS + 1


def test_batches_keep_each_answer_with_its_file(predictor, monkeypatch):
    paths = [CAT, COFFEE, Path("gone.jpg"), COFFEE, CAT, CAT]
    single = [found[1].logits["region"] for found in detect_files(predictor, [CAT, COFFEE])]
    monkeypatch.setattr(predictor, "batch_size", 2)
    for path, found in zip(paths, detect_files(predictor, paths), strict=True):
        if path.exists():
            assert np.abs(found[1].logits["region"] - single[path == COFFEE]).mean() < 0.05
        else:
            assert str(found) == "gone.jpg: No such file or directory"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "jpg"], "cannot be transparent"),
        (["--output", "edge"], "no edge branch"),
        (["--output", "mask", "--crop"], "apply to cut-outs"),
        (["--output", "edge", "--threshold", "0.5"], "applies to cut-outs and masks"),
        (["--model", "dinov3"], "not a shipped model"),
        (["[bold]\x1b[2J.jpg"], r"[bold]\x1b[2J.jpg: No such file"),
    ],
)
def test_errors_are_plain_lines(quick, tmp_path, arguments, message):
    done = quick(CAT, "-o", tmp_path, *arguments)
    assert done.status == 1 and message in done.err
