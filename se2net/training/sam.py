"""SAM 2.1 (Ravi et al., 2024), which moves a rough mask onto the true edge. Only training uses it."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch

from se2net.cutout.objects import bounds
from se2net.image import to_uint8
from se2net.image.maps import sigmoid

REPO = "facebook/sam2.1-hiera-tiny"
MARGIN = 0.08  # round the object, as a share of its box
POINTS = 6
MASK_SIDE = 256  # of the mask that SAM takes as a prompt


@torch.inference_mode()
def snapped(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """SAM's (H, W) uint8 mask of the object that a rough bool mask marks.

    SAM sees the object's crop, and is prompted with the mask's box, points inside it, and the mask itself.
    """
    result = np.zeros(mask.shape, np.uint8)
    if not (box := bounds(mask)):
        return result
    crop = box.grown(MARGIN).slices(mask.shape[::-1])
    rgb, part = rgb[crop], mask[crop].astype(np.uint8)
    x, y, width, height = cv2.boundingRect(part)
    model, processor = _load()
    inputs = processor(
        images=rgb.copy(),
        input_boxes=[[[x, y, x + width, y + height]]],
        input_points=[[_inner_points(part)]],
        input_labels=[[[1] * POINTS]],
        return_tensors="pt",
    )
    prompt = cv2.resize(part.astype(np.float32), (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA) * 12 - 6
    answer = model(**inputs, input_masks=torch.tensor(prompt)[None, None], multimask_output=False)
    logits = cv2.resize(answer.pred_masks[0, 0, 0].numpy(), part.shape[::-1], interpolation=cv2.INTER_CUBIC)
    result[crop] = to_uint8(sigmoid(3 * logits))
    return result


def _inner_points(mask: np.ndarray) -> list[list[int]]:
    """Each (x, y) is as far as it can be from the outline and from the points before it."""
    free, points = np.pad(mask, 1), []
    for _ in range(POINTS):
        x, y = cv2.minMaxLoc(cv2.distanceTransform(free, cv2.DIST_L2, 3))[3]
        free[y, x] = 0
        points.append([x - 1, y - 1])
    return points


@cache
def _load() -> tuple[Any, Any]:
    from transformers import Sam2Model, Sam2Processor

    return Sam2Model.from_pretrained(REPO, use_kernels=False).eval(), Sam2Processor.from_pretrained(REPO)
