import json

import numpy as np
import pytest
from helpers import COFFEE, disc, pixels, write_discs
from matplotlib.axes import Axes
from PIL import Image

from se2net.evaluation.metrics import Scores, measure
from se2net.evaluation.outline import Outline
from se2net.evaluation.pairs import edge_label, find_pairs
from se2net.evaluation.scoring import region_maps, standard_steps

NAMES = "max_f", "mae", "max_e", "mean_e", "s", "weighted_f"
# From PySODMetrics 1.6.2.
EXPECTED = {
    "noisy": [0.7718, 0.263173, 0.912079, 0.610373, 0.693297, 0.434398],
    "hard": [0.7718, 0.082222, 0.908988, 0.906414, 0.798504, 0.784753],
    "blank map": [0.242526, 0.197619, 0.25004, 0.25004, 0.40119, 0.0],
    "empty truth": [0.0, 0.353114, 0.998095, 0.646396, 0.646886, 0.0],
    "full truth": [1.0, 0.646886, 1.000159, 0.353763, 0.353114, 0.603453],
}


def cases():
    truth, moved = disc((90, 70), (40, 30), 20), disc((90, 70), (45, 33), 22)
    ripple = np.arange(70 * 90).reshape(70, 90) * 37 % 101
    noisy = (moved * 130 + ripple + 10).astype(np.uint8)
    return {
        "noisy": (noisy, truth),
        "hard": (moved.astype(np.uint8) * 255, truth),
        "blank map": (np.zeros_like(noisy), truth),
        "empty truth": (noisy, truth & False),
        "full truth": (noisy, truth | True),
    }


@pytest.mark.parametrize("case", EXPECTED)
def test_metrics_agree_with_pysodmetrics(case):
    scores = Scores()
    scores.add(measure(*cases()[case]))
    assert [scores.summary()[name] for name in NAMES] == pytest.approx(EXPECTED[case], abs=1e-6)


def test_the_two_conventions_of_max_f():
    truth, scores = np.array([[1, 1, 0, 0, 0, 0, 0, 0]], bool), Scores()
    for said in ([1, 1, 1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 0]):  # P, R = 0.5, 1 and 1, 0.5
        scores.add(measure(np.array([said], np.uint8) * 255, truth, structural=False))
    assert scores.summary()["max_f"] == pytest.approx((0.65 / 1.15 + 0.65 / 0.8) / 2)
    assert scores.summary()["max_f_of_mean_pr"] == pytest.approx(0.75)


def test_the_edge_label_is_five_pixels_wide():
    assert (edge_label(np.arange(40)[None].repeat(20, 0) > 19).sum(1) == 5).all()


def test_a_model_is_scored_at_every_step(command, tmp_path):
    truth = disc((600, 400), (250, 200), 120) | disc((600, 400), (390, 150), 70)
    photo = np.where(truth[..., None], (200, 60, 40), (190, 205, 215)) + np.random.default_rng(0).normal(
        0, 4, (400, 600, 3)
    )
    for folder, image in (("images", Image.fromarray(photo.astype(np.uint8))), ("masks", Image.fromarray(truth))):
        (tmp_path / folder).mkdir()
        image.save(tmp_path / folder / "cup.png")
    done = command("evaluate", tmp_path / "images", tmp_path / "masks", "--json", "--plot", tmp_path / "pr.png")
    report, steps = json.loads(done.out), ["Stage 1", "Stage 2", "Stage 3", "Fusion"]
    assert list(report["edge"]) == steps
    assert list(report["region"]) == [*steps, "CRF", "Edge-guided", "CRF + edge-guided", "Detail"]
    detail = report["region"]["Detail"]
    assert detail["iou"] > 0.99 and detail["boundary_f"] > 0.99 and report["edge"]["Fusion"]["max_f"] > 0.6
    assert detail["band_mae"] < report["region"]["Fusion"]["band_mae"]
    assert np.ptp(pixels(tmp_path / "pr.png")[..., :3], axis=2).max() > 100  # only the curves have colour


def test_a_plot_overlays_several_named_models(command, tiny_model, tmp_path, monkeypatch):
    write_discs(tmp_path, 3)
    drawn, plot = [], Axes.plot
    monkeypatch.setattr(Axes, "plot", lambda axes, x, y, **more: drawn.append((x, y)) or plot(axes, x, y, **more))
    who = "--model", tiny_model, "--predictions", tmp_path / "masks"
    done = command(
        "evaluate", tmp_path / "images", tmp_path / "masks", *who, "--brief", "--json", "--plot", tmp_path / "pr.svg"
    )
    assert list(json.loads(done.out)["models"]) == [str(tiny_model), str(tmp_path / "masks")]
    assert "tiny.safetensors" in (tmp_path / "pr.svg").read_text()
    assert len(drawn) == 2 and (drawn[1][0][100], drawn[1][1][100]) == (1, 1) and drawn[0][1][-1] < 0.5


def test_outline_scores_see_a_shifted_outline_and_not_a_wrong_object():
    truth = disc((500, 400), (200, 200), 100)
    outline = Outline(truth.astype(np.uint8) * 255)
    elsewhere, grown = truth | disc((500, 400), (450, 50), 30), disc((500, 400), (200, 200), 105)
    assert outline.measure(elsewhere.astype(np.uint8) * 255) == {"band_mae": 0, "boundary_f": 1}
    scores = outline.measure(grown.astype(np.uint8) * 255)
    assert scores["boundary_f"] == 0 and scores["band_mae"] == pytest.approx(5 / 22, abs=0.02)


def test_masks_may_be_named_with_an_ending(tmp_path):
    write_discs(tmp_path, 2)
    (tmp_path / "masks/000.png").rename(tmp_path / "masks/000_mask.png")
    assert [pair.mask.name for pair in find_pairs(tmp_path / "images", tmp_path / "masks")] == [
        "000_mask.png",
        "001.png",
    ]


def test_a_folder_of_predictions(command, tmp_path):
    write_discs(tmp_path, 4)
    arguments = "evaluate", tmp_path / "images", tmp_path / "masks", "--predictions"
    perfect = json.loads(command(*arguments, tmp_path / "masks", "--json").out)["region"]["Predictions"]
    assert (perfect["max_f"], perfect["mae"]) == (1, 0)
    assert "weighted F" in command(*arguments, tmp_path / "masks").out
    (tmp_path / "some").mkdir()
    Image.new("L", (9, 9)).save(tmp_path / "some/000.png")
    assert "003: 0 files" in command(*arguments, tmp_path / "some").err


def test_a_box_clips_the_stages_as_it_does_the_fusion_and_is_named_in_the_figure(predictor):
    photo = predictor.open(COFFEE)
    result = photo.result(box=(170, 15, 410, 250), detail=False)
    maps = region_maps(result, standard_steps(True, box=result.settings.selection.box), photo.finish)
    assert not maps["Fusion"]()[260:].any() and not maps["Stage 3"]()[260:].any()
    assert result.stage_regions[2][260:].max() > 0.5 and "Box: 170,15,410,250." in result.describe()
    own = photo.result(mask=result.alpha)
    assert "your own mask" in own.describe() and "Your mask" in own.working_maps()["region"]
