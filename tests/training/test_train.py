import os
import shutil
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict
from io import StringIO
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from helpers import COFFEE, ROOT, TINY, iou, write_discs
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import se2net
from se2net.cli import main
from se2net.hub import locate
from se2net.image import read_mask
from se2net.model import checkpoint
from se2net.training.state import FILE, FORMAT, VERSION, load_state

SMALL = [f"--set={name}={value}" for name, value in asdict(TINY).items()]
SMALL += ["--set=pretrained=false", "--set=batch=8", "--set=head_lr=0.01", "--set=drawn_share=0"]
HOW = {"cwd": ROOT, "env": os.environ | {"OMP_NUM_THREADS": "1"}}


def line(data, out, *more, recipe="mobile", launcher=()):
    return [sys.executable, *launcher, "-m", "train", recipe, f"--data={data}", f"--out={out}", "--cpu", *more]


def train(*arguments, **options):
    """In this process, which saves importing torch, and on the one thread that the other processes here have."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err, pytest.raises(SystemExit) as stop:
        main(line(*arguments, **options)[2:])
    torch.set_num_threads(threads)
    return SimpleNamespace(returncode=stop.value.code, stdout=out.getvalue(), stderr=err.getvalue())


def finds_the_held_out_disc(model, data):
    mask = se2net.load(model).predict(data / "images/000.jpg", detail=False).mask
    return iou(mask > 0.5, read_mask(data / "masks/000.png")) > 0.8


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_discs(tmp_path_factory.mktemp("discs"), 34)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    done = train(data, out, *SMALL, "--steps=80", "--validations=4")
    assert done.returncode == 0 and "Done. Open it with" in done.stdout, done.stderr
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
        while not ((tmp_path / FILE).exists() and load_state(tmp_path / FILE).run.step):
            assert process.poll() is None
            time.sleep(0.3)
        process.kill()
    assert 0 < load_state(tmp_path / FILE).run.step < 80
    assert "Resuming" in train(*arguments).stdout
    resumed, unbroken = (load_state(folder / FILE) for folder in (tmp_path, run))
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(resumed.average, unbroken.average, atol=0, rtol=0)
    assert any((unbroken.average[name] != weight).any() for name, weight in unbroken.network.named_parameters())


def test_another_command_cannot_take_over_a_run(run, data):
    done = train(data, run, *SMALL, "--seed=1")
    assert done.returncode == 1 and "--seed 0, not 1" in done.stderr


def test_other_pictures_of_the_same_names_cannot_take_over_a_run(run, data, tmp_path):
    shutil.copytree(data, tmp_path / "data")
    Image.open(data / "images/003.jpg").rotate(180).save(tmp_path / "data/images/003.jpg")
    assert "pictures whose hash is" in train(tmp_path / "data", run, *SMALL).stderr


def test_two_trainers_cannot_share_a_folder(data, tmp_path):
    with FileLock(tmp_path / ".lock"):
        assert "another trainer is using" in train(data, tmp_path, *SMALL).stderr


def test_a_worse_model_is_never_called_the_best(run, data, tmp_path):
    shutil.copytree(data, tmp_path / "data")
    for path in (tmp_path / "data/masks").iterdir():
        Image.fromarray(~read_mask(path)).save(path)
    broken = tmp_path / "data/images/003.jpg"
    broken.write_bytes(broken.read_bytes()[:-500])
    options = (
        f"--init={run / 'best.safetensors'}",
        f"--val={data}",
        "--steps=20",
        "--validations=1",
        "--set=head_lr=0.01",
    )
    done = train(tmp_path / "data", tmp_path / "out", *options, recipe="finetune")
    assert done.returncode == 0 and "34 pairs train, and 34 validate" in done.stdout
    assert "Nothing improved" in done.stdout and "Open it with" not in done.stdout
    assert done.stderr.count("003.jpg: damaged") == 1
    assert [line.endswith("(best)") for line in done.stdout.splitlines() if "validation MAE" in line] == [True, False]
    first, best = (checkpoint.load(folder / "best.safetensors").state_dict() for folder in (run, tmp_path / "out"))
    torch.testing.assert_close(best, first)


def test_the_detail_stage_learns_and_its_checkpoint_is_used(data, tmp_path):
    small = "--set=pretrained=false", "--set=size=64", "--set=batch=4", "--set=sam=false", "--set=real_photos=6"
    done = train(data, tmp_path, *small, "--steps=60", "--validations=1", recipe="detail")
    assert done.returncode == 0, done.stderr
    losses = [event.value for event in EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("train/loss")]
    assert sum(losses[-20:]) < sum(losses[:20])
    own, shipped = (
        se2net.load("mobile", detail_model=path).predict(COFFEE).mask for path in (tmp_path / "best.safetensors", None)
    )
    assert (own != shipped).any() and iou(own > 0.5, shipped > 0.5) > 0.9

    _, _, tensors, fields = checkpoint.read_tensors(tmp_path / FILE, {FORMAT: VERSION})
    scored, fields["run"]["best"] = fields["run"]["best"], {"mae": 0.0}  # as if from easier patches
    checkpoint.write_tensors(tmp_path / FILE, FORMAT, VERSION, tensors, run=fields["run"], detail=True)
    assert train(data, tmp_path, *small, "--steps=60", recipe="detail").returncode == 0
    assert load_state(tmp_path / FILE).run.best == pytest.approx(scored, rel=1e-3)


def test_fine_tuning_with_the_paper_s_recipe_and_a_time_budget(run, data, tmp_path):
    options = f"--init={run / 'best.safetensors'}", "--minutes=0.02", "--validations=1", "--workers=1"
    done = train(data, tmp_path, *options, "--set=head_lr=1e-5", "--set=backbone_lr=0", recipe="paper-vgg16")
    assert done.returncode == 0, done.stderr
    assert checkpoint.load(tmp_path / "best.safetensors").config == TINY
    assert load_state(tmp_path / FILE).run.seconds >= 1.2
    assert finds_the_held_out_disc(tmp_path / "best.safetensors", data)


def test_fine_tuning_keeps_the_kind_map(data, tmp_path):
    assert (
        train(
            data, tmp_path, "--init=mobile", "--steps=2", "--validations=1", "--set=size=96", recipe="finetune"
        ).returncode
        == 0
    )
    tuned, shipped = load_state(tmp_path / FILE).network, checkpoint.load(locate("mobile"))
    assert torch.equal(tuned.kinds.weight, shipped.kinds.weight)
    assert se2net.load(tmp_path / "best.safetensors").predict(COFFEE).prediction.kinds is not None


def test_two_processes_train_one_region_only_model(data, tmp_path):
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=29617"
    options = *SMALL, "--set=edge_branch=false", "--steps=80", "--validations=1"
    done = subprocess.run(
        line(data, tmp_path, *options, launcher=launcher), capture_output=True, text=True, timeout=600, **HOW
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("validation MAE") == 1
    losses = [event.value for event in EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("train/loss")]
    assert len(losses) == 80 and sum(losses[-10:]) < 0.75 * sum(losses[:10])
    assert not checkpoint.load(tmp_path / "best.safetensors").config.edge_branch


def test_a_checkpoint_holds_its_share_of_the_first_model_and_its_offset(data, tmp_path, tiny_model):
    options = f"--init={tiny_model}", "--set=blend=0.25", "--set=region_offset=-0.5", "--set=head_lr=0.02"
    assert train(data, tmp_path, *options, "--steps=40", "--validations=1", recipe="finetune").returncode == 0
    name = "fusions.region.4.bias"
    first, saved = (checkpoint.load(path).state_dict()[name] for path in (tiny_model, tmp_path / "best.safetensors"))
    trained = load_state(tmp_path / FILE).average[name]
    assert abs(trained - first) > 0.01
    torch.testing.assert_close(saved, 0.25 * first + 0.75 * trained - 0.5)
