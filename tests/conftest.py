from types import SimpleNamespace

import pillow_heif
import pytest
from forms import write_broken, write_same
from helpers import ASTRONAUT, COFFEE, served, tiny
from PIL import Image

import se2net
from se2net.cli import main
from se2net.model import checkpoint

pillow_heif.register_heif_opener()  # so that tests can write HEIC


@pytest.fixture(scope="session")
def predictor():
    return se2net.load(device="cpu")


@pytest.fixture(scope="session")
def coffee(predictor):
    return predictor.predict(COFFEE)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Two stages and no edge branch."""
    path = tmp_path_factory.mktemp("model") / "tiny.safetensors"
    checkpoint.save(tiny(stages=2, edge_branch=False), path, {})
    return path


@pytest.fixture(scope="session")
def forms(tmp_path_factory, predictor):
    root = tmp_path_factory.mktemp("forms")
    write_same(Image.open(COFFEE), root / "same")
    write_broken(root / "broken")
    return root


@pytest.fixture(scope="session")
def two_objects(tmp_path_factory, predictor):
    """The astronaut on the left and a smaller cup on the right, on grey."""
    canvas = Image.new("RGB", (900, 500), "#9aa0a6")
    for path, side, corner in ((ASTRONAUT, 400, (30, 50)), (COFFEE, 300, (550, 130))):
        cutout = predictor.predict(path).cutout(size=(side, side))
        canvas.paste(cutout, corner, cutout)
    canvas.save(path := tmp_path_factory.mktemp("two") / "two.png")
    return path


@pytest.fixture
def command(capsys):
    """Run `se2net ...` in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def server(tmp_path_factory, tiny_model):
    with served(tmp_path_factory.mktemp("server"), "app.py", "--model", "dinov2", "--model", tiny_model) as running:
        yield running


@pytest.fixture
def quick(command, tiny_model):
    return lambda *arguments: command("predict", "--model", tiny_model, "--no-detail", *arguments)


@pytest.fixture
def photos(tmp_path):
    def make(*files):
        for i, name in enumerate(files):
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (20 + i, 20), "red").save(tmp_path / "in" / name)
        return tmp_path / "in"

    return make
