import io

import cv2
import numpy as np
import pytest
from helpers import COFFEE, disc, pixels
from PIL import Image

from se2net import SE2NetError
from se2net.image import read_map, read_mask

MASK = disc((160, 120), (80, 60), 40)
ONE = MASK.astype(np.uint8)
TWO = ONE * np.where(np.arange(160) < 80, 1, 2).astype(np.uint8)
VOID = np.where(cv2.dilate(ONE, np.ones((5, 5))) > ONE, 255, TWO).astype(np.uint8)
VOC = np.zeros((256, 3), np.uint8)
VOC[[1, 2, 255]] = (128, 0, 0), (0, 128, 0), (224, 224, 192)


def saved(image, kind="PNG"):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file := io.BytesIO(), kind)
    return file.getvalue()


def indexed(values):
    image = Image.fromarray(values)
    image.putpalette(VOC.tobytes())
    return image


KINDS = {
    "1-bit": MASK,
    "0/1": ONE,
    "0/255": ONE * 255,
    "0/1 in 16 bits": ONE.astype(np.uint16),
    "instance numbers": TWO.astype(np.uint16) * 1000,
    "0/1 in RGB": np.dstack([ONE] * 3),
    "labels 0, 1, 2": TWO,
    "void outline": VOID,
    "palette": indexed(TWO),
    "palette with void": indexed(VOID),
    "colours with void": VOC[VOID],
    "a dark and a bright colour": np.array([(0, 0, 0), (0, 0, 100), (255, 255, 0)], np.uint8)[TWO],
    "white on clear": np.dstack([ONE * 0 + 255] * 3 + [ONE * 255]),
    "black on clear": np.dstack([ONE * 0] * 3 + [ONE * 255]),
    "cut-out": np.dstack([pixels(COFFEE)[:120, :160], ONE * 255]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_same_label_as_truth_and_as_prediction(kind):
    np.testing.assert_array_equal(read_mask(saved(KINDS[kind])), MASK)
    np.testing.assert_array_equal(read_map(saved(KINDS[kind])), ONE * 255)


def test_soft_and_graded_masks_are_cut_at_half():
    for levels in (cv2.GaussianBlur(ONE * 255, (0, 0), 4), np.array([0, 85, 255], np.uint8)[TWO]):
        np.testing.assert_array_equal(read_mask(saved(levels)), levels > 128)
        np.testing.assert_array_equal(read_map(saved(levels)), levels)


def test_a_faint_prediction_is_not_taken_for_class_numbers():
    faint = cv2.GaussianBlur(ONE * 12, (0, 0), 10)
    np.testing.assert_array_equal(read_map(saved(faint)), faint)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (pixels(COFFEE), "looks like a photo"),
        (pixels(COFFEE)[..., 0], "looks like a photo"),
        (TWO + 1, "have no 0"),
        (np.array([0, 1, 255], np.uint8)[TWO], "object or void"),
        (np.array([(68, 1, 84), (253, 231, 37)], np.uint8)[ONE], "no black"),
    ],
)
def test_what_is_ambiguous_is_refused(image, cause):
    with pytest.raises(SE2NetError, match=cause):
        read_mask(saved(image))
