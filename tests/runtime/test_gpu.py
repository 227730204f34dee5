from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from helpers import ASTRONAUT, CAT, COFFEE

import se2net
from se2net.hub import shipped
from se2net.image import read_photo
from se2net.refine import FUSION

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU"
)
PHOTOS = [ASTRONAUT, CAT, COFFEE]


def difference(a, b):
    return max(abs(a.map(k, FUSION, (300, 300)) - b.map(k, FUSION, (300, 300))).mean() for k in a.logits)


@pytest.mark.parametrize("name", shipped())
def test_a_gpu_gives_the_cpu_s_mask(name):
    gpu = se2net.load(name)
    assert gpu.runner.device.type != "cpu"
    assert abs(gpu.predict(COFFEE).mask - se2net.load(name, "cpu").predict(COFFEE).mask).mean() < 0.002


@pytest.mark.parametrize("name", shipped())
def test_photos_from_many_threads_each_keep_the_maps_that_a_batch_gives(name):
    gpu = se2net.load(name)
    inputs = [gpu.preprocess(read_photo(path)) for path in PHOTOS]
    with ThreadPoolExecutor(6) as pool:
        alone = list(pool.map(lambda pixels: gpu.forward([pixels])[0], inputs * 10))
    together = gpu.forward(inputs)
    assert difference(together[0], together[1]) > 0.05
    assert max(map(difference, alone, together * 10)) < 0.002
