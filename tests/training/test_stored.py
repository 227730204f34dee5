"""Files that released versions wrote. They must open, whole, for ever: add to stored/, and never remake one."""

import shutil

import pytest
import torch
from helpers import ROOT, write_discs
from test_train import train

from se2net.model import checkpoint
from se2net.training.state import FILE, load_state

V1 = ROOT / "tests/stored/v1"


def response(network):
    return network.eval()(torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64))["region"].mean().item()


def test_a_version_1_checkpoint():
    assert response(checkpoint.load(V1 / "best-int8.safetensors")) == pytest.approx(-0.0193, abs=1e-3)


def test_a_version_1_training_state(tmp_path):
    run, network, moments = load_state(V1 / FILE)
    assert (run.step, run.recipe.head_lr, len(moments)) == (60, 0.01, 148)
    assert response(network) == pytest.approx(-0.0191, abs=1e-3)
    shutil.copy(V1 / FILE, tmp_path)
    settings = [f"--set={setting}" for setting in run.request["--set"]]
    done = train(write_discs(tmp_path / "data", 34), tmp_path, *settings, "--steps=62", "--validations=1")
    assert "from step 60" in done.stdout and load_state(tmp_path / FILE)[0].step == 62
