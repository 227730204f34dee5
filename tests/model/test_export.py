import re
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import CAT, COFFEE, ROOT, iou, pixels

from se2net.cli import main
from se2net.cutout.kinds import UNKNOWN
from se2net.hub import locate, shipped
from se2net.image import read_photo
from se2net.model import checkpoint


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Each network is exported once. The large ones take --int8."""
    folder = tmp_path_factory.mktemp("exported")

    def export(name):
        if not (path := folder / f"{name}.onnx").exists():
            with pytest.raises(SystemExit, match="0"):
                main(["export", "--model", name, "-o", str(path), *["--int8"] * (name in ("dinov2", "resnet50"))])
        return path

    return export


def test_int8_keeps_the_checkpoint_s_size(exported):
    assert exported("dinov2").stat().st_size < 1.1 * locate("dinov2").stat().st_size


@pytest.mark.parametrize("name", shipped())
def test_onnx_gives_pytorch_s_maps(exported, name):
    assert str(ROOT).encode() not in exported(name).read_bytes()
    network, session = checkpoint.load(locate(name)), onnxruntime.InferenceSession(exported(name))
    for paths in ([CAT], [COFFEE, CAT]):
        photos = np.stack([read_photo(path).resized((network.config.size,) * 2).rgb for path in paths])
        batch = photos.transpose(0, 3, 1, 2) / np.float32(255)
        with torch.no_grad():
            expected = network(torch.tensor(batch))
        for branch, maps in zip(("edge", "region"), session.run(["edge", "region"], {"image": batch}), strict=True):
            np.testing.assert_allclose(maps, expected[branch].sigmoid(), atol=1e-3)


def test_the_lines_in_the_docs_run_the_exported_files(exported, coffee, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(COFFEE, "photo.jpg")
    for name in ("mobile", "detail"):
        shutil.copy(exported(name), ".")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(encoding="utf-8"), re.DOTALL)
    assert "se2net" not in code
    exec(code, {})
    assert iou(pixels("cutout.png")[..., 3] > 127, coffee.mask > 0.5) > 0.9

    rgb, region = torch.rand(1, 3, 96, 224), torch.rand(1, 1, 96, 224).clamp(0.01, 0.99)
    (alpha,) = onnxruntime.InferenceSession("detail.onnx").run(None, {"image": rgb.numpy(), "region": region.numpy()})
    with torch.no_grad():
        np.testing.assert_allclose(
            alpha,
            checkpoint.load_detail(locate("detail"))(
                rgb, region.logit(), torch.tensor(UNKNOWN).view(1, 2, 1, 1).expand(1, 2, 96, 224)
            ).sigmoid(),
            atol=2e-3,
        )
