import copy
import math
from itertools import islice, product

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import disc, iou, tiny, write_discs
from PIL import Image
from torch.utils.data import default_collate

from se2net import SE2NetError
from se2net.training.augment import paper_view
from se2net.training.command import initial_network
from se2net.training.cpu import use_quick_kernels
from se2net.training.data import Draw, batches, find_training_pairs, holdout_interval, split
from se2net.training.drawing.hard_scenes import HARD_SCENES
from se2net.training.drawing.patches import openwork_patch, weakened
from se2net.training.drawing.scenes import object_scene
from se2net.training.losses import bce_iou, structure_loss, weighted_l2, with_found
from se2net.training.optim import freeze, make_optimiser, set_rates
from se2net.training.recipes import RECIPES
from se2net.training.saliency_task import SaliencyTask


def test_the_weighted_l2_is_the_literal_sum_of_eq_5():
    maps, label, rho, sigma, total = torch.rand(6, 7), torch.rand(6, 7), 3, 1.5, 0
    for x, y in product(product(range(6), range(7)), repeat=2):
        if (distance := math.dist(x, y)) <= rho:
            weight = math.exp(-(distance**2) / (2 * sigma**2)) / (math.sqrt(2) * math.pi * sigma)
            total += weight * (maps[x] - label[y]) ** 2
    torch.testing.assert_close(weighted_l2(maps[None, None], label[None, None], rho, sigma), total / 42)


def test_at_the_paper_s_sigma_it_is_plain_l2():
    maps, label = torch.rand(2, 1, 8, 8), torch.rand(2, 1, 8, 8)
    assert weighted_l2(maps, label, 3, 0.01) / F.mse_loss(maps, label) == pytest.approx(22.508, abs=0.01)


def test_bce_iou_matches_its_definition():
    logits, label = torch.tensor([[[[-200.0, -1, 0, 3, 200]]]], requires_grad=True), torch.rand(1, 1, 1, 5)
    p = logits.sigmoid()
    overlap = ((p * label).sum() + 1) / ((p + label - p * label).sum() + 1)
    expected = F.binary_cross_entropy_with_logits(logits, label) + 1 - overlap
    found = bce_iou(logits, label, torch.ones_like(label))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, logits), torch.autograd.grad(expected, logits))


def test_the_quick_kernels_give_the_same_gradients():
    plain, x = tiny().double().train(), torch.rand(2, 3, 64, 64).double()
    quick = copy.deepcopy(plain)
    use_quick_kernels(quick)
    for network in (plain, quick):
        sum(maps.square().mean() for maps in network(x).values()).backward()
    torch.testing.assert_close([w.grad for w in quick.parameters()], [w.grad for w in plain.parameters()])


def test_the_paper_s_schedule():
    recipe = RECIPES["paper-resnet50"]
    optimiser, rates = make_optimiser(tiny(), recipe), []
    for epoch in range(6):
        set_rates(optimiser, recipe, 0, epoch, 0)
        rates.append(optimiser.param_groups[0]["lr"])
    assert rates == pytest.approx([1e-2, 1e-2, 1e-3, 1e-3, 1e-4, 1e-4])
    assert isinstance(optimiser, torch.optim.SGD) and (recipe.batch, recipe.steps) == (10, 6000)


def test_frozen_layers_keep_their_weights_and_statistics():
    network = tiny()
    freeze(network, RECIPES["mobile-cpu"].frozen)
    backbone = network.features.backbone
    assert not backbone.conv_stem.weight.requires_grad and not backbone.blocks[1][0].bn1.training
    assert backbone.blocks[2][0].conv_pw.weight.requires_grad and backbone.blocks[2][0].bn1.training


def test_every_recipe_grows_to_its_model_s_size():
    for name, recipe in RECIPES.items():
        sides = [recipe.side(progress / 100) for progress in range(100)]
        assert sides == sorted(sides)
        assert sides[-1] == (280 if name == "dinov2-hard" else recipe.config.size)  # that short run stays small


@pytest.mark.parametrize("setting", ["depth=3", "stages=many", "stages=9", "batch=0", "edge_branch=2"])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SE2NetError, match=setting.partition("=")[0]):
        RECIPES["mobile"].changed([setting])


def test_a_short_side_is_taken_whole():
    rgb = np.dstack([np.linspace(0, 255, 200)[:, None].repeat(400, 1).astype(np.uint8)] * 3)
    view, _ = paper_view(rgb, rgb[..., :2], 300, np.random.default_rng(0))
    assert view.shape == (300, 300, 3) and (view[0].max(), view[-1].min()) == (0, 255)


@pytest.mark.parametrize("recipe", ["mobile", "paper-vgg16"])
def test_labels_stay_on_their_object_in_a_large_picture(tmp_path, recipe):
    write_discs(tmp_path, 2)
    mask = disc((2000, 1500), (800, 700), 450)
    Image.fromarray(mask.astype(np.uint8) * 150 + 30).save(tmp_path / "images/000.jpg")
    Image.fromarray(mask).save(tmp_path / "masks/000.png")
    samples = SaliencyTask(RECIPES[recipe].changed(["drawn_share=0"]), find_training_pairs(tmp_path)[:1], [], 0)
    views = [samples[Draw(number, 300)] for number in range(8)]
    with_object = [(rgb, labels) for rgb, labels, _ in views if labels[..., 1].mean() > 20]
    assert len(with_object) >= 6
    for rgb, labels in with_object:
        grey, region = rgb.mean(2), labels[..., 1] > 127
        assert iou(grey > (grey[region].mean() + grey[~region].mean()) / 2, region) > 0.95
        assert 0.01 < (labels[..., 0] > 127).mean() < 0.11


def test_the_shipped_loss_weighs_the_outline_and_every_map():
    region = torch.tensor(disc((64, 64), (32, 32), 16)).float()[None, None]
    labels = {"region": region, "edge": torch.zeros_like(region)}

    def loss(wrong_at=None):
        logits = {name: (label * 40 - 20).repeat(1, 4, 1, 1) for name, label in labels.items()}
        if wrong_at:
            logits[wrong_at[0]][0][wrong_at[1:]] *= -1
        return structure_loss(logits, labels).item()

    assert loss() == pytest.approx(0, abs=1e-4)
    assert loss(("region", 0, 32, 49)) > 2 * loss(("region", 0, 1, 1)) > 1e-3
    assert all(loss((name, channel, 1, 1)) > loss() + 5e-4 for name in labels for channel in range(4))


def test_the_rate_warms_up_then_falls_to_zero_and_the_backbone_waits():
    recipe = RECIPES["resnet50-cpu"]
    optimiser = make_optimiser(tiny(), recipe)

    def rates(step):
        set_rates(optimiser, recipe, step, 0, step / 10_000)
        return [max(g["lr"] for g in optimiser.param_groups if g["backbone"] == part) for part in (False, True)]

    assert rates(0) == pytest.approx([5e-6, 0]) and rates(99) == pytest.approx([5e-4, 0], rel=1e-3)
    assert rates(5000) == pytest.approx([2.5e-4, 7.5e-4]) and rates(10_000) == pytest.approx([0, 0])


def test_a_vit_step_moves_later_blocks_faster_and_frozen_ones_not_at_all(tmp_path):
    recipe, network = initial_network(RECIPES["dinov2-drawn"], [], "dinov2")
    pairs = find_training_pairs(write_discs(tmp_path, 2))
    task, before = SaliencyTask(recipe, pairs, pairs, 0), copy.deepcopy(network.features.backbone.blocks)
    freeze(network, recipe.frozen)
    optimiser = make_optimiser(network, recipe)
    set_rates(optimiser, recipe, 1000, 0, 0)
    task.loss(network, network, default_collate([task[Draw(n, 56)] for n in range(2)])).backward()
    optimiser.step()
    blocks = zip(network.features.backbone.blocks, before, strict=True)
    moved = [(new.mlp.fc1.weight - old.mlp.fc1.weight).abs().max().item() for new, old in blocks]
    assert moved == pytest.approx([0] * 6 + [recipe.backbone_lr * 0.9**n for n in range(5, -1, -1)], rel=0.05)


def outline_contrast(rgb, label):
    slope = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(2)
    outline = cv2.morphologyEx(label, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 128
    return slope[outline].mean() / (slope[(label == 0) & ~outline].mean() + 1)


def test_drawn_scenes_are_repeatable_and_their_masks_lie_on_what_is_drawn():
    photo, mask = np.full((90, 90, 3), 60, np.uint8), disc((90, 90), (45, 45), 30).astype(np.uint8) * 255
    ratios = []
    for seed in range(40):
        (rgb, label), (again, _) = (object_scene(np.random.default_rng(seed), photo, mask) for _ in range(2))
        np.testing.assert_array_equal(rgb, again)
        ratios.append(outline_contrast(rgb, label))
    assert np.median(ratios) > 10 and min(ratios) > 1


@pytest.mark.parametrize("name", ["comic", "cover", "print", "reflection", "several", "company"])
def test_a_hard_scene_is_repeatable_and_its_mask_lies_on_what_is_drawn(name):
    mask = disc((300, 240), (150, 120), 80).astype(np.uint8) * 255
    photo = np.where(mask[..., None], (220, 40, 160), (60, 90, 60)).astype(np.uint8)
    ratios = []
    for seed in range(8):
        (rgb, label), (again, _) = (
            HARD_SCENES[name][0](np.random.default_rng(seed), lambda: (photo, mask)) for _ in range(2)
        )
        np.testing.assert_array_equal(rgb, again)
        ratios.append(outline_contrast(rgb, label))
    assert np.median(ratios) > 8 and min(ratios) > 1


def test_openwork_patches_have_gaps_that_their_coarse_maps_fill():
    mask, photo = disc((300, 300), (150, 150), 90).astype(np.uint8) * 255, np.full((300, 300, 3), 120, np.uint8)
    patches = [openwork_patch(np.random.default_rng(seed), 160, mask, [photo, photo], 3) for seed in range(20)]
    assert np.mean([(patch.coarse > 0) & (patch.alpha < 0.1) for patch in patches]) > 0.12
    assert np.mean([(patch.coarse < 0) & (patch.alpha > 0.9) for patch in patches]) < 0.02


def test_a_weakened_map_is_less_sure_of_the_same_object():
    coarse = np.tile(np.linspace(-10, 10, 64, dtype=np.float32), (64, 1))
    for seed in range(10):
        weak = weakened(np.random.default_rng(seed), coarse)
        assert ((weak > 0) == (coarse > 0)).all() and (np.abs(weak) <= np.abs(coarse)).all()
        assert np.abs(weak).mean() < 0.9 * np.abs(coarse).mean()


def test_a_small_set_gets_a_fair_split():
    assert [len(split(list(range(n)), holdout_interval(n))[1]) for n in (2, 30, 600, 10_553)] == [1, 6, 60, 302]


def test_processes_share_each_batch_without_overlap():
    shares = [[draw.number for b in islice(batches(1, 4, rank, 2, lambda _: 8), 2) for draw in b] for rank in (0, 1)]
    assert shares == [[4, 6, 8, 10], [5, 7, 9, 11]]


def test_duts_is_found_as_it_unpacks_and_every_35th_is_held_out(tmp_path):
    root = write_discs(tmp_path / "DUTS-TR", 37)
    (root / "images").rename(root / "DUTS-TR-Image")
    (root / "masks").rename(root / "DUTS-TR-Mask")
    Image.new("L", (5, 5)).save(root / "DUTS-TR-Mask/003.jpg")  # a stray copy beside 003.png
    assert find_training_pairs(tmp_path) == find_training_pairs(root)
    training, validation = split(find_training_pairs(root), 35)
    assert [pair.image.stem for pair in validation] == ["000", "035"] and len(set(training) - set(validation)) == 35


def test_every_faulty_file_is_named_at_once(tmp_path):
    write_discs(tmp_path, 5)
    (tmp_path / "masks/000.png").unlink()
    (tmp_path / "images/001.jpg").unlink()
    Image.new("L", (5, 5)).save(tmp_path / "masks/002.png")
    (tmp_path / "images/003.jpg").write_text("oops")
    with pytest.raises(SE2NetError) as error:
        find_training_pairs(tmp_path)
    for fault in ("000.jpg: nothing of that name", "001.png: nothing", "002.png: 5×5", "003.jpg: not an image"):
        assert fault in str(error.value)


def test_what_the_first_model_finds_joins_the_label_without_fattening_it():
    pot, plant = (torch.tensor(disc((96, 64), centre, 14)).float()[None, None] for centre in ((20, 32), (70, 32)))
    fat_pot = torch.tensor(disc((96, 64), (20, 32), 16)).float()[None, None]
    torch.testing.assert_close(with_found(pot, fat_pot + plant), pot + plant)
    torch.testing.assert_close(with_found(pot, pot * 0), pot)


def test_a_new_region_only_network_still_reads_the_fine_features():
    _, network = initial_network(RECIPES["ablation"], ["edge_branch=false", "pretrained=false"], None)
    network(torch.rand(2, 3, 64, 64))["region"].sum().backward()
    assert all(weight.grad.any() for weight in network.features.low.parameters())
