import copy
import math
from itertools import islice, product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import disc, iou, tiny, write_discs
from PIL import Image

from se2net import SE2NetError
from se2net.evaluation.pairs import split
from se2net.training.augment import paper_view
from se2net.training.cpu import use_quick_kernels
from se2net.training.data import Draw, Samples, batches, find_training_pairs
from se2net.training.losses import bce_iou, weighted_l2
from se2net.training.optim import freeze, make_optimiser, set_rates
from se2net.training.recipes import RECIPES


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


def test_every_recipe_ends_at_its_model_s_size():
    for recipe in RECIPES.values():
        sides = [recipe.side(progress / 100) for progress in range(100)]
        assert sides == sorted(sides) and sides[-1] == recipe.config.size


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
    samples = Samples(find_training_pairs(tmp_path)[:1], RECIPES[recipe], 0)
    views = [samples[Draw(number, 300)] for number in range(8)]
    with_object = [(rgb, labels) for rgb, labels in views if labels[..., 1].mean() > 20]
    assert len(with_object) >= 6
    for rgb, labels in with_object:
        grey, region = rgb.mean(2), labels[..., 1] > 127
        assert iou(grey > (grey[region].mean() + grey[~region].mean()) / 2, region) > 0.95
        assert 0.01 < (labels[..., 0] > 127).mean() < 0.08


def test_a_teacher_s_mask_is_half_of_the_region_label_and_none_of_the_edge_label(tmp_path):
    pairs, recipe = find_training_pairs(write_discs(tmp_path, 2))[:1], RECIPES["paper-vgg16"]
    Image.new("L", (7, 9), 100).save(tmp_path / "soft.png")
    (_, plain), (_, taught) = (
        Samples(pairs, recipe, 0, t)[Draw(0, 300)] for t in (None, {"000": tmp_path / "soft.png"})
    )
    np.testing.assert_array_equal(taught[..., 0], plain[..., 0])
    np.testing.assert_allclose(taught[..., 1], plain[..., 1] / 2 + 50, atol=2)


def test_processes_share_each_batch_without_overlap():
    shares = [[draw.number for b in islice(batches(1, 4, rank, 2, lambda _: 8), 2) for draw in b] for rank in (0, 1)]
    assert shares == [[4, 6, 8, 10], [5, 7, 9, 11]]


def test_duts_is_found_as_it_unpacks_and_every_35th_is_held_out(tmp_path):
    root = write_discs(tmp_path / "DUTS-TR", 37)
    (root / "images").rename(root / "DUTS-TR-Image")
    (root / "masks").rename(root / "DUTS-TR-Mask")
    Image.new("L", (5, 5)).save(root / "DUTS-TR-Mask/003.jpg")  # a stray copy beside 003.png
    assert find_training_pairs(tmp_path) == find_training_pairs(root)
    training, validation = split(find_training_pairs(root))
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
