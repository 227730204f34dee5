import json
from dataclasses import replace

import huggingface_hub
import pytest
import safetensors.torch
import torch
from helpers import TINY, tiny
from torch import nn

import se2net
from se2net import SE2NetError
from se2net.hub import DETAIL
from se2net.model import Config, SE2Net, checkpoint


def convolutions(module):
    return [(m.kernel_size[0], m.out_channels, m.padding[0]) for m in module.modules() if isinstance(m, nn.Conv2d)]


@pytest.mark.parametrize("backbone", ["vgg16", "resnet50", "resnext101_32x8d"])
def test_the_default_config_is_table_1(backbone):
    network = SE2Net(Config(backbone))
    for name in ("edge", "region"):
        first, *later = network.branches[name]
        assert convolutions(first) == [(3, 256, 1)] * 3 + [(1, 512, 0), (1, 1, 0)]
        assert [convolutions(stage) for stage in later] == [[(7, 128, 3)] * 4 + [(1, 128, 0), (1, 1, 0)]] * 2
        assert convolutions(network.fusions[name]) == [(3, 64, 1), (1, 64, 0), (1, 1, 0)]
    assert not set(network.branches["edge"].parameters()) & set(network.branches["region"].parameters())
    maps = network(torch.rand(2, 3, 44, 44))
    assert maps["edge"].shape == maps["region"].shape == (2, 4, 44, 44)
    (maps["edge"].sum() + maps["region"].sum()).backward()
    assert all(weight.grad is not None for weight in network.parameters())


@pytest.mark.parametrize("stages", [1, 5])
@pytest.mark.parametrize("edge_branch", [True, False])
def test_stages_and_the_ablation_are_config_fields(stages, edge_branch):
    maps = tiny(stages=stages, edge_branch=edge_branch)(torch.rand(1, 3, 64, 64))
    assert list(maps) == ["edge", "region"][not edge_branch :]
    assert maps["region"].shape == (1, stages + 1, 64, 64)


def test_the_branches_first_meet_at_stage_2():
    network = tiny()
    regions, weight = network(torch.rand(1, 3, 64, 64))["region"], network.branches["edge"][0][-1].bias
    first, second = (torch.autograd.grad(regions[:, t].sum(), weight, retain_graph=True)[0] for t in (1, 2))
    assert not first.any() and second.any()


@pytest.mark.parametrize(
    "change",
    [
        {"stages": 0},
        {"stages": 6},
        {"size": 30},
        {"later_kernel": 4},
        {"backbone": "hf-hub:timm/resnet50"},
        {"backbone": "abacus"},
    ],
)
def test_a_bad_config_names_its_field(change):
    with pytest.raises(SE2NetError, match=next(iter(change))):
        SE2Net(replace(TINY, **change))


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 0), (True, 0.01)])
def test_a_checkpoint_round_trips(tmp_path, int8, tolerance):
    network = tiny(stages=2)
    checkpoint.save(network, tmp_path / "a.safetensors", {"steps": 3}, int8)
    loaded = checkpoint.load(tmp_path / "a.safetensors")
    assert loaded.config == network.config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=tolerance, rtol=0)


def test_bad_checkpoints_name_the_file_and_the_cause(tmp_path, tiny_model):
    tensors = safetensors.torch.load_file(tiny_model)
    with safetensors.safe_open(tiny_model, "pt") as file:
        metadata = file.metadata()

    def stored(**changes):
        return safetensors.torch.save(tensors, metadata | changes)

    def configured(**changes):
        return stored(config=json.dumps(json.loads(metadata["config"]) | changes))

    name = "fusions.region.0.weight"
    cases = [
        (tiny_model.read_bytes()[:-100], "cut off"),
        (b"", "cut off"),
        (safetensors.torch.save(tensors), "format is not se2net-checkpoint"),
        (stored(format_version="99"), "format version 99"),
        (stored(config='{"depth": 1}'), "config is not valid"),
        (configured(context_blocks=10**6), "context_blocks must be 0 to 24"),
        (configured(size=40_000), "size must be 1 to 2048"),
        (configured(backbone="convnext_atto"), "does not have five scales"),
        (configured(later_width=4096, later_kernel=15), "do not match its config"),
        (safetensors.torch.save(tensors | {name: tensors[name] * torch.nan}, metadata), "NaN"),
        (DETAIL.read_bytes(), "a detail stage, not a model"),
        (configured(stages=3), "do not match its config"),
    ]
    for data, cause in cases:
        (tmp_path / "bad.safetensors").write_bytes(data)
        with pytest.raises(SE2NetError, match=f"bad.safetensors: .*{cause}"):
            se2net.load(tmp_path / "bad.safetensors")


def test_nan_weights_never_replace_a_checkpoint(tmp_path):
    checkpoint.save(network := tiny(), path := tmp_path / "best.safetensors", {})
    good = path.read_bytes()
    network.fusions["region"][0].weight.data[0] = torch.nan
    with pytest.raises(SE2NetError, match="was not written.*NaN"):
        checkpoint.save(network, path, {}, int8=True)
    assert path.read_bytes() == good


def test_only_a_repo_id_goes_to_the_hub(monkeypatch, tiny_model):
    asked = []

    def download(repo, file):
        asked.append((repo, file))
        if repo != "lab/net":
            raise OSError("404")
        return str(tiny_model)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert se2net.load("lab/net").config.stages == 2
    for model in ("dinov3", "runs/gone.safetensors", "lab/gone"):
        with pytest.raises(SE2NetError, match=f"{model}: no such file"):
            se2net.load(model)
    assert asked == [("lab/net", "model.safetensors"), ("lab/gone", "model.safetensors")]


@pytest.mark.parametrize("device", ["abacus", "cuda:99", "cpu:x"])
def test_an_absent_device_is_an_error(tiny_model, device):
    with pytest.raises(SE2NetError, match="not available"):
        se2net.load(tiny_model, device)


def test_a_small_fine_tuning_survives_rounding_to_int8():
    first = torch.mul(*checkpoint.quantised(torch.randn(256, 384), 64))
    assert torch.allclose(torch.mul(*checkpoint.quantised(first, 64)), first, atol=1e-6)
    change = torch.randn_like(first) * first.abs().amax(1, keepdim=True) / 64 * 0.15
    kept = torch.mul(*checkpoint.quantised(first + change, 64)) - first
    assert (kept * change).sum() / (change**2).sum() == pytest.approx(1, abs=0.05)
