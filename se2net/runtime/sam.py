"""SAM 2.1 tiny (Ravi et al., 2024), which finds the thing at a point. Its weights come from the Hugging Face Hub."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from transformers import Sam2Config, Sam2Model

from se2net.errors import SE2NetError
from se2net.image import Photo

REPO, REVISION = "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"
CLICK_SIDE = 512  # half of its own input's side, for a fifth of the time
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PROMPT_LOGIT = 4  # how sure a mask that is given as a prompt claims to be
_TURN = Lock()


def load(side: int = CLICK_SIDE, device: str = "cpu") -> Any:
    """The model for square inputs of that side. It is downloaded and loaded once."""
    with _TURN:
        return _load(side, device)


@cache
def _load(side: int, device: str) -> Any:
    try:
        settings, _ = (hf_hub_download(REPO, name, revision=REVISION) for name in ("config.json", "model.safetensors"))
    except Exception as error:  # the Hub's errors and its HTTP library's share no base class
        raise SE2NetError(f"SAM 2.1 (156 MB) is not on this computer, and {REPO} cannot be downloaded now") from error
    config: Any = Sam2Config.from_json_file(settings)
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    config.prompt_encoder_config.image_size = side
    model: Any = Sam2Model.from_pretrained(Path(settings).parent, config=config, use_kernels=False)
    return model.to(device).eval()


class Embedding:
    """What SAM has made of one picture. Making it takes most of the time, and each question after that is quick."""

    @torch.inference_mode()
    def __init__(self, photo: Photo, side: int = CLICK_SIDE, device: str = "cpu") -> None:
        self.model, self.side, self.device = load(side, device), side, device
        rgb = (photo.resized((side, side)).to_srgb() / 255 - MEAN) / DEVIATION
        with _TURN:
            self.features = self.model.get_image_embeddings(self._tensor(rgb).permute(2, 0, 1)[None])

    @torch.inference_mode()
    def __call__(
        self, points: np.ndarray, labels: Sequence[int], mask: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give (N, side / 4, side / 4) logits of masks, and (N,) SAM's own guess at the IoU of each.

        `points` is (P, 2), in fractions of the picture. A label is 1 on the thing, 0 off it, and 2 and 3 at the corners
        of a box round it. Without a rough bool `mask` there are three answers, of which the first is the largest thing.
        """
        prompt = None
        if mask is not None:
            shares = cv2.resize(mask.astype(np.float32), (self.side // 4,) * 2, interpolation=cv2.INTER_AREA)
            prompt = self._tensor(PROMPT_LOGIT * (2 * shares - 1))[None, None]
        with _TURN:
            answer = self.model(
                image_embeddings=self.features,
                input_points=self._tensor(points * self.side)[None, None],
                input_labels=self._tensor(np.array(labels)).int()[None, None],
                input_masks=prompt,
                multimask_output=mask is None,
            )
            return answer.pred_masks[0, 0].cpu().numpy(), answer.iou_scores[0, 0].cpu().numpy()

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
