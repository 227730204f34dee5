import json
import shutil

import numpy as np
import pytest
from helpers import CAT, COFFEE, disc
from PIL import Image

from se2net.image import Photo
from se2net.pipeline import OpenPhoto
from se2net.result import Prediction


def lines(path):
    return {line["input"].rpartition("/")[2]: line for line in map(json.loads, path.read_text().splitlines())}


def test_doubt_grows_with_what_the_network_is_unsure_of(predictor):
    def doubt(second):
        logits = np.where(disc((336, 336), (100, 168), 70), 9, np.where(disc((336, 336), (260, 168), 70), second, -9))
        prediction = Prediction({"region": np.stack([logits.astype(np.float32)] * 4)})
        return OpenPhoto(predictor, Photo(np.zeros((336, 336, 3), np.uint8)), prediction).result(detail=False).doubt

    assert doubt(9) == doubt(-9) == 0 and doubt(-1) == pytest.approx(0.5, abs=0.01)
    assert predictor.predict(CAT, mask=np.ones((300, 451), bool)).doubt == 0


def test_a_report_has_a_line_for_each_photo_and_a_resumed_run_keeps_them(command, coffee, tmp_path):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(COFFEE, folder)
    Image.new("RGB", (64, 64), "white").save(folder / 'bl"ank\n.png')
    (folder / "bad.jpg").write_text("text")
    line = "predict", folder, "-o", tmp_path / "out", "--report", (report := tmp_path / "report.jsonl")
    done = command(*line)
    assert done.status == 1 and r'bl"ank\n.png (1.00)' in done.err.splitlines()[-1] and "coffee" not in done.err
    first = lines(report)
    rows, columns = np.nonzero(coffee.alpha > 127)
    assert first["coffee.jpg"]["box"] == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert (first["coffee.jpg"]["area"], first["coffee.jpg"]["doubt"]) == (len(rows), round(coffee.doubt, 4))
    assert first["coffee.jpg"]["output"] == str(tmp_path / "out/coffee.png")
    assert first["bad.jpg"]["status"] == "failed" and "not an image" in first["bad.jpg"]["notes"][0]
    assert first['bl"ank\n.png']["box"] is None and "nothing salient" in first['bl"ank\n.png']["notes"][0]
    command(*line)
    assert lines(report)["coffee.jpg"] == first["coffee.jpg"] | {"status": "unchanged"}


def test_a_report_replaces_no_other_file(quick, photos, tmp_path):
    folder = photos("a.jpg")
    (notes := tmp_path / "notes.txt").write_text("mine")
    for path in (notes, folder / "a.jpg", tmp_path / "out/a.png"):
        assert quick(folder, "-o", tmp_path / "out", "--report", path).status == 1
    assert notes.read_text() == "mine" and Image.open(folder / "a.jpg").size == (20, 20)
