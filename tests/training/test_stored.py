"""Files that released versions wrote. They must open, whole, for ever: add to stored/, and never remake one."""

import shutil

import pytest
import safetensors.torch
import torch
from helpers import COFFEE, ROOT, iou, write_discs
from test_train import train

import se2net
from se2net.model import checkpoint
from se2net.training.state import FILE, load_state

STORED = ROOT / "tests/stored"


def response(network):
    return network.eval()(torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64))["region"][0, :, ::4, ::4]


@pytest.mark.parametrize("name", ["best-int8", "state"])
def test_version_1_files_give_the_maps_that_version_1_gave(name):
    path = STORED / f"v1/{name}.safetensors"
    network = load_state(path).network if name == "state" else checkpoint.load(path)
    expected = safetensors.torch.load_file(STORED / "v1/responses.safetensors")[name]
    torch.testing.assert_close(response(network), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("version", "step", "interval"), [(1, 60, 35), (2, 4, 5), (3, 4, 5), (4, 4, 5)])
def test_a_training_state_opens_whole_and_resumes(tmp_path, version, step, interval):
    path = STORED / f"v{version}" / FILE
    state, tensors = load_state(path), safetensors.torch.load_file(path)
    found = {f"network/{name}": tensor for name, tensor in state.network.state_dict().items()}
    found |= {f"average/{name}": tensor for name, tensor in state.average.items()}
    found |= {f"optimiser/{name}/{key}": m for name, moments in state.moments.items() for key, m in moments.items()}
    torch.testing.assert_close(found, tensors, atol=0, rtol=0)
    assert (state.run.step, state.run.holdout_interval, state.run.recipe.head_lr) == (step, interval, 0.01)
    assert 0 < state.run.best["mae"] < 1

    shutil.copy(path, tmp_path)
    data = write_discs(tmp_path / "data", 34) if version == 1 else STORED / "v2/data"
    settings = [f"--set={setting}" for setting in state.run.request["--set"]]
    done = train(data, tmp_path, *settings, f"--steps={step + 2}", "--validations=1")
    assert f"from step {step}" in done.stdout and load_state(tmp_path / FILE).run.step == step + 2


@pytest.mark.parametrize("version", [1, 2])
def test_a_detail_stage_gives_the_logits_that_it_gave_and_cuts_out(coffee, version):
    path, ramp = (
        STORED / f"detail-{version}/best-int8.safetensors",
        torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64),
    )
    logits = checkpoint.load_detail(path)(ramp, torch.linspace(-8, 8, 64).expand(1, 1, 64, 64), ramp[:, :2] / 2)
    expected = safetensors.torch.load_file(path.with_name("responses.safetensors"))["best-int8"]
    torch.testing.assert_close(logits[0, 0, ::4, ::4], expected, atol=1e-3, rtol=1e-3)
    assert iou(se2net.load(detail_model=path).predict(COFFEE).mask > 0.5, coffee.mask > 0.5) > 0.95


def test_a_version_2_checkpoint_gives_the_kind_map_that_it_gave():
    found = checkpoint.load(STORED / "v3/best-int8.safetensors")(torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64))
    expected = safetensors.torch.load_file(STORED / "v3/responses.safetensors")
    torch.testing.assert_close(found["kinds"][0], expected["kinds"], atol=1e-4, rtol=1e-3)


def test_a_version_3_checkpoint_gives_the_maps_that_it_gave():
    network = checkpoint.load(STORED / "v4/best-int8.safetensors")
    expected = safetensors.torch.load_file(STORED / "v4/responses.safetensors")["best-int8"]
    assert network.config.region_reads_low
    torch.testing.assert_close(response(network), expected, atol=1e-4, rtol=1e-3)
