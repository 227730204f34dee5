import numpy as np
import onnxruntime
import pytest
import torch
from helpers import CAT, COFFEE, ROOT

from se2net.hub import locate, shipped
from se2net.image import read_photo
from se2net.model import checkpoint


@pytest.mark.parametrize("name", shipped())
def test_onnx_gives_pytorch_s_maps(command, tmp_path, name):
    assert command("export", "--model", name, "-o", tmp_path / "model.onnx").status == 0
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()
    network, session = checkpoint.load(locate(name)), onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for paths in ([CAT], [CAT, COFFEE, CAT]):
        photos = np.stack([read_photo(path).resized((network.config.size,) * 2).rgb for path in paths])
        batch = photos.transpose(0, 3, 1, 2) / np.float32(255)
        with torch.no_grad():
            expected = network(torch.tensor(batch))
        for branch, maps in zip(expected, session.run(list(expected), {"image": batch}), strict=True):
            np.testing.assert_allclose(maps, expected[branch].sigmoid(), atol=1e-3)
