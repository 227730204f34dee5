import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from forms import BROKEN
from helpers import CAT, COFFEE, ROOT, iou, pixels
from PIL import Image

from se2net.batch import record
from se2net.batch.jobs import plan
from se2net.threads import THREADS


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file())


def test_every_form_is_cut_out_and_every_broken_file_is_named(command, forms, coffee, tmp_path):
    done = command("predict", forms, "-r", "-o", tmp_path, "--no-detail")
    assert done.status == 1 and all(f"{name}: " in done.err for name in BROKEN if name != "modern.jxl")
    assert len(names(tmp_path)) == len(names(forms / "same"))
    assert "animated.gif: it has several frames" in done.err
    for path in (tmp_path / "same").iterdir():
        rgba = pixels(path)
        assert iou(rgba[..., 3] > 127, coffee.mask > 0.5) > 0.95, path.name
        assert not rgba[rgba[..., 3] == 0].any() and set(Image.open(path).info) <= {"icc_profile", "dpi"}


def test_the_other_outputs(command, coffee, forms, tmp_path):
    for kind in ("mask", "edge", "stages", "figure"):
        assert command("predict", COFFEE, "-o", tmp_path / kind, "--output", kind).status == 0
    assert np.abs(pixels(tmp_path / "mask/coffee.png") / 255 - coffee.mask).max() < 0.003
    assert np.abs(pixels(tmp_path / "edge/coffee.png") / 255 - coffee.edge).max() < 0.003
    np.testing.assert_array_equal(pixels(tmp_path / "figure/coffee.png"), np.asarray(coffee.figure()))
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


def test_only_our_own_unchanged_files_are_replaced(quick, photos, tmp_path):
    folder, out = photos("a.jpg", "b.jpg", "c.jpg"), tmp_path / "masks"
    out.mkdir()
    (out / "a.png").write_bytes(b"ground truth")
    done = quick(folder, "-o", out)
    assert done.status == 1 and "a.png was left" in done.err and names(out) == ["a.png", "b.png", "c.png"]
    (out / "b.png").write_bytes(b"retouched")
    assert "b.png was left" in quick(folder, "-o", out, "--output", "mask").err
    assert [(out / name).read_bytes() for name in ("a.png", "b.png")] == [b"ground truth", b"retouched"]
    assert Image.open(out / "c.png").mode == "L"
    assert quick(folder, "-o", out, "--overwrite").status == 0 and Image.open(out / "a.png").width == 20


def test_a_file_among_the_stages_is_not_replaced(quick, photos, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/region-fusion.png").write_bytes(b"mine")
    assert quick(photos("a.jpg"), "-o", tmp_path, "--output", "stages").status == 1
    assert (tmp_path / "a/region-fusion.png").read_bytes() == b"mine"


def test_an_input_is_never_replaced_and_results_are_not_taken_for_inputs(quick, photos):
    folder = photos("a.png", "c.jpg")
    before = (folder / "a.png").read_bytes()
    for options in ([], ["--output", "mask"], ["--overwrite"]):
        assert quick(folder, "-o", folder, *options).status == 0
        assert names(folder) == ["a.png", "a.png.png", "c.jpg", "c.png"]
    result = (folder / "c.png").read_bytes()
    assert quick(folder / "c.png", "-o", folder).status == 0
    assert "never replaced" in quick(folder / "a.png", "-o", folder / "a.png", "--overwrite").err
    assert (folder / "a.png").read_bytes() == before and (folder / "c.png").read_bytes() == result


def test_a_changed_background_picture_is_noticed(quick, photos, tmp_path):
    arguments = photos("a.jpg"), "-o", tmp_path / "out", "--margin", "20%", "--background", tmp_path / "back.png"
    for level in (10, 200):
        Image.new("L", (level, level), level).save(tmp_path / "back.png")
        quick(*arguments)
        assert pixels(tmp_path / "out/a.png")[0, 0, 0] == level
    assert "1 of 1 are done already" in quick(*arguments).err


def test_two_runs_share_a_folder(photos, tmp_path):
    folder = photos(*(f"{i}.jpg" for i in range(30)))
    line = [sys.executable, "-m", "se2net", "predict", folder, "-o", tmp_path / "out", "--model", "mobile"]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    runs = [
        subprocess.Popen([*line, "--no-detail", "--output", kind], cwd=ROOT, env=env) for kind in ("mask", "cutout")
    ]
    assert [run.wait(300) for run in runs] == [0, 0]
    assert [pixels(tmp_path / f"out/{i}.png").shape[1] for i in range(30)] == list(range(20, 50))


def test_planning_is_quick_for_many_files_of_one_name(tmp_path):
    start = time.process_time()
    jobs = plan({tmp_path / str(i) / "a.jpg": tmp_path for i in range(10_000)}, lambda _: ".png")
    assert len({job.target for job in jobs}) == 10_000 and time.process_time() - start < 20


def test_one_photo_goes_to_a_file_or_through_pipes(quick, tmp_path):
    assert quick(CAT, "-o", tmp_path / "result.webp", "--model", "mobile").status == 0
    assert Image.open(tmp_path / "result.webp").format == "WEBP"
    assert "holds one result" in quick(CAT, COFFEE, "-o", tmp_path / "both.png").err
    line = [sys.executable, "-m", "se2net", "predict", "-", "-o", "-", "--model", "mobile", "--no-detail"]
    piped = subprocess.run(line, input=CAT.read_bytes(), capture_output=True, check=True, cwd=ROOT).stdout
    np.testing.assert_array_equal(pixels(io.BytesIO(piped)), pixels(tmp_path / "result.webp"))


def test_the_background_picture_is_not_replaced(quick, photos):
    folder = photos("a.jpg", "out/a.png")
    quick(folder / "a.jpg", "-o", folder / "out", "--background", folder / "out/a.png")
    assert [Image.open(folder / "out" / name).width for name in ("a.jpg.png", "a.png")] == [20, 21]


@pytest.mark.parametrize("out", ["out", "in"])
def test_an_interrupted_run_goes_on(quick, photos, tmp_path, monkeypatch, out):
    folder, written, write = photos(*(f"{i}.jpg" for i in range(8))), [], record.atomic_write

    def stop_at_five(path, data):
        if stopping and path.stem >= "5":
            raise KeyboardInterrupt
        written.append(path.name)
        write(path, data)

    monkeypatch.setattr(record, "atomic_write", stop_at_five)
    stopping = True
    assert quick(folder, "-o", tmp_path / out).status == 130
    shutil.copy(CAT, folder / "1.jpg")
    stopping, written[:] = False, []
    assert quick(folder, "-o", tmp_path / out).status == 0
    assert sorted(written) == ["1.png", "5.png", "6.png", "7.png"]
    assert [name for name in names(tmp_path / out) if "jpg" not in name[-3:]] == [f"{i}.png" for i in range(8)]


def test_only_a_few_photos_are_in_memory_at_once(predictor):
    sources = iter([CAT] * 1000)
    results = predictor.predict_many(sources, detail=False)
    next(results)
    results.close()
    assert 1000 - len(list(sources)) <= 2 * THREADS + 1


def test_batches_keep_each_answer_with_its_file(predictor, monkeypatch):
    paths = [CAT, COFFEE, Path("gone.jpg"), COFFEE, CAT]
    single = {path: predictor.predict(path, detail=False).mask for path in (CAT, COFFEE)}
    monkeypatch.setattr(predictor.runner, "batch_size", 2)
    for path, found in zip(paths, predictor.predict_many(paths, detail=False), strict=True):
        if path.exists():
            assert np.abs(found.mask - single[path]).mean() < 0.005
        else:
            assert str(found) == "gone.jpg: No such file or directory"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--format", "jpg"], "cannot be transparent"),
        (["--output", "edge"], "no edge branch"),
        (["--output", "mask", "--crop"], "apply to cut-outs"),
        (["--output", "edge", "--threshold", "0.5"], "applies to cut-outs and masks"),
        (["--quality", "80"], "always lossless"),
        (["--box", "1,2,3"], "a box is X0,Y0,X1,Y1"),
        (["--box", "500,0,600,90"], "451×300 photo"),
        (["--mask", COFFEE], "looks like a photo"),
        (["--model", "dinov3"], "not a shipped model"),
        (["[bold]\x1b[2J.jpg"], r"[bold]\x1b[2J.jpg: No such file"),
    ],
)
def test_errors_are_plain_lines(quick, tmp_path, arguments, message):
    done = quick(CAT, "-o", tmp_path, *arguments)
    assert done.status == 1 and message in done.err
