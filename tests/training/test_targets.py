"""The labels that the detail stage learns from real photos, and the kind map's teaching."""

import numpy as np
import pytest
import torch
from helpers import CAT, COFFEE, disc, iou, pixels
from PIL import Image

import se2net
from se2net.cutout.kinds import HAIR, SEE_THROUGH, SOLID
from se2net.hub import locate
from se2net.model import checkpoint
from se2net.training.examples import Example
from se2net.training.sam import snapped
from se2net.training.targets import target_of

SIZE = 400, 300
BODY, GAP = disc(SIZE, (200, 150), 100), disc(SIZE, (200, 150), 20)


def example(kind, first_pass=BODY, outline=None, label=BODY):
    coarse, first = (np.where(mask, np.float32(6), np.float32(-6)) for mask in (BODY, first_pass))
    sam = None if outline is None else outline.astype(np.uint8) * 255
    return Example(
        np.zeros((300, 400, 3), np.uint8), label, sam, coarse, np.full((300, 400, 2), kind, np.float32), first
    )


def test_a_fat_label_is_thinned_but_keeps_its_thin_parts():
    label = BODY.copy()
    label[10:50, 200] = True
    alpha = target_of(example(SOLID, label=label)).alpha
    assert (label.sum() - alpha.sum()) / (2 * np.pi * 100) == pytest.approx(0.7, abs=0.2) and alpha[10:45, 200].all()


def test_sam_counts_only_where_it_is_near_the_label():
    sam = disc(SIZE, (200, 150), 98) & ~disc(SIZE, (100, 150), 30)
    alpha = target_of(example(SOLID, outline=sam)).alpha
    assert (alpha[:, 200:] == sam[:, 200:]).all() and alpha[150, 115] == 1
    assert target_of(example(SOLID, outline=sam, label=None)).weight[150, 115] == 0


@pytest.mark.parametrize(("kind", "is_error"), [(SOLID, True), (HAIR, True), (SEE_THROUGH, False)])
def test_a_hole_is_an_error_but_in_a_see_through_thing(kind, is_error):
    target = target_of(example(kind, first_pass=BODY & ~GAP))
    assert target.errors[150, 200] == is_error == (target.alpha[150, 200] > 0.5) and target.weight[150, 200] > 0


def test_a_real_photo_does_not_teach_a_smooth_line_round_fur():
    first = BODY.copy()
    first[150, 294:300] = False
    weight = target_of(example(HAIR, first_pass=first)).weight
    assert not weight[150, 295:302].any() and weight[140, 305:].all() and weight[140, 200:292].all()


def test_sam_moves_a_rough_mask_onto_the_edge():
    """This downloads SAM 2.1 tiny from the Hub."""
    rgb, rough = np.where(BODY[..., None], (200, 60, 40), (90, 150, 200)).astype(np.uint8), disc(SIZE, (203, 148), 104)
    assert iou(rough, BODY) < 0.93 and iou(snapped(rgb, rough) > 127, BODY) > 0.98


def test_a_model_learns_the_kind_map_and_its_other_maps_stay(command, predictor, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for number, path in enumerate([CAT, CAT, COFFEE]):
        Image.open(path).save(tmp_path / f"images/{number}.png")
        Image.fromarray(predictor.predict(path, detail=False).alpha > 127).save(tmp_path / f"masks/{number}.png")
    line = "add-kinds", "mobile", "--data", tmp_path, "-o", tmp_path / "out", "--count", 4
    assert command(*line).status == 0 and "would be overwritten" in command(*line).err
    taught = tmp_path / "out/mobile.safetensors"
    cat, cup = (se2net.load(taught).predict(pixels(path)).kinds for path in (CAT, COFFEE))
    assert cat[..., 0].mean() > 0.7 and cup.sum(2).mean() < 0.3
    before, after = (checkpoint.load(path).state_dict() for path in (locate("mobile"), taught))
    torch.testing.assert_close(*({k: v for k, v in state.items() if "kinds" not in k} for state in (before, after)))
