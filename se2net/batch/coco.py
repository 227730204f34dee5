"""A mask's separate objects in COCO's JSON, as run-length codes."""

import json

import cv2
import numpy as np

SPECK = 0.002  # a part under this share of the largest is left out


def coco_file(mask: np.ndarray, name: str) -> bytes:
    """Describe one photo and each object of its bool mask, the largest first."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    objects = sorted(range(1, count), key=lambda label: -areas[label])
    annotations = [
        {
            "id": number,
            "image_id": 1,
            "category_id": 1,
            "iscrowd": 0,
            "bbox": stats[label, :4].tolist(),
            "area": int(areas[label]),
            "segmentation": {"size": mask.shape, "counts": _compressed(_runs(labels, label, *stats[label, [0, 2]]))},
        }
        for number, label in enumerate(objects, 1)
        if areas[label] >= SPECK * areas[objects[0]]
    ]
    image = {"id": 1, "file_name": name, "width": mask.shape[1], "height": mask.shape[0]}
    parts = {"info": {}, "images": [image], "categories": [{"id": 1, "name": "object"}], "annotations": annotations}
    return json.dumps(parts).encode()


def _runs(labels: np.ndarray, label: int, x: int, width: int) -> list[int]:
    """The lengths of the runs of background and object in turn, down each column from the left."""
    columns = (labels[:, x : x + width] == label).ravel("F")
    changes = np.flatnonzero(np.diff(columns, prepend=False, append=False)) + int(x) * len(labels)
    return np.trim_zeros(np.diff([0, *changes, labels.size]), "b").tolist()


def _compressed(runs: list[int]) -> str:
    """COCO's text form. From the fourth on, a run is given less the last of its kind, five bits to a character."""
    characters = []
    for place, run in enumerate(runs):
        value, more = run - runs[place - 2] if place > 2 else run, True
        while more:
            bits, value = value & 31, value >> 5
            more = value != (-1 if bits & 16 else 0)  # bit 16 is the sign
            characters.append(chr(48 + bits + 32 * more))
    return "".join(characters)
