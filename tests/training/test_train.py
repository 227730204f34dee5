import os
import subprocess
import sys
import time
from dataclasses import asdict

import pytest
import torch
from helpers import ROOT, TINY, iou, write_discs
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import se2net
from se2net.image import read_mask
from se2net.model import checkpoint
from se2net.training.state import FILE, load_state

SMALL = [f"--set={name}={value}" for name, value in asdict(TINY).items()]
SMALL += ["--set=pretrained=false", "--set=batch=8", "--set=head_lr=0.01"]
HOW = {"cwd": ROOT, "env": os.environ | {"OMP_NUM_THREADS": "1"}}


def line(data, out, *more, recipe="mobile", launcher=()):
    return [sys.executable, *launcher, "-m", "train", recipe, f"--data={data}", f"--out={out}", "--cpu", *more]


def train(*arguments, **options):
    return subprocess.run(line(*arguments, **options), capture_output=True, text=True, timeout=600, **HOW)


def finds_the_held_out_disc(model, data):
    mask = se2net.load(model).predict(data / "images/000.jpg", crf=False).mask
    return iou(mask > 0.5, read_mask(data / "masks/000.png")) > 0.8


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_discs(tmp_path_factory.mktemp("discs"), 34)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = train(data, out, *SMALL, "--steps=80", "--validations=4")
    assert done.returncode == 0, done.stderr
    return out


def test_a_tiny_model_learns(run, data):
    assert finds_the_held_out_disc(run / "best.safetensors", data)
    assert finds_the_held_out_disc(run / "best-int8.safetensors", data)
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    losses = [event.value for event in board.Scalars("train/loss")]
    assert len(losses) == 80 and losses[-1] < 0.6 * losses[0]
    assert len(board.Scalars("validation/mae")) == 4 and board.Tags()["images"]


def test_a_killed_run_resumes_to_the_same_weights(run, data, tmp_path):
    arguments = data, tmp_path, *SMALL, "--steps=80", "--validations=4"
    with subprocess.Popen(line(*arguments), stdout=subprocess.DEVNULL, **HOW) as process:
        while not ((tmp_path / FILE).exists() and load_state(tmp_path / FILE)[0].step):
            assert process.poll() is None
            time.sleep(0.3)
        process.kill()
    assert 0 < load_state(tmp_path / FILE)[0].step < 80
    assert "Resuming" in train(*arguments).stdout
    resumed, unbroken = (load_state(folder / FILE)[1].state_dict() for folder in (tmp_path, run))
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_another_command_cannot_take_over_a_run(run, data):
    done = train(data, run, *SMALL, "--seed=1")
    assert done.returncode == 1 and "--seed 0, not 1" in done.stderr


def test_distilling_from_the_masks_that_predict_writes(command, run, data, tmp_path):
    masks, model = tmp_path / "soft", run / "best.safetensors"
    assert command("predict", data / "images", "-o", masks, "--output=mask", "--no-crf", "--model", model).status == 0
    done = train(data, tmp_path / "student", *SMALL, f"--teacher={masks}", "--steps=80", "--validations=1")
    assert done.returncode == 0, done.stderr
    assert finds_the_held_out_disc(tmp_path / "student/best.safetensors", data)
    taught, plain = (EventAccumulator(str(out / "tensorboard")).Reload() for out in (tmp_path / "student", run))
    assert taught.Scalars("train/loss")[0].value != plain.Scalars("train/loss")[0].value

    assert "--teacher None, not soft" in train(data, run, *SMALL, f"--teacher={masks}").stderr
    (masks / "007.png").unlink()
    assert "007: 0 files" in train(data, tmp_path / "other", *SMALL, f"--teacher={masks}").stderr


def test_fine_tuning_with_the_paper_s_recipe_and_a_time_budget(run, data, tmp_path):
    options = f"--init={run / 'best.safetensors'}", "--minutes=0.02", "--validations=1", "--workers=1"
    done = train(data, tmp_path, *options, "--set=head_lr=1e-5", "--set=backbone_lr=0", recipe="paper-vgg16")
    assert done.returncode == 0, done.stderr
    assert checkpoint.load(tmp_path / "best.safetensors").config == TINY
    assert load_state(tmp_path / FILE)[0].seconds >= 1.2
    assert finds_the_held_out_disc(tmp_path / "best.safetensors", data)


def test_two_processes_train_one_region_only_model(data, tmp_path):
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=29617"
    done = train(data, tmp_path, *SMALL, "--set=edge_branch=false", "--steps=80", "--validations=1", launcher=launcher)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("validation MAE") == 1
    losses = [event.value for event in EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("train/loss")]
    assert len(losses) == 80 and sum(losses[-10:]) < 0.75 * sum(losses[:10])
    assert not checkpoint.load(tmp_path / "best.safetensors").config.edge_branch
