"""`se2net.remove`: one call, which gives back the type that it was given."""

import os
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any, overload

import se2net
from se2net.hub import DEFAULT_MODEL
from se2net.options import FINDING, STYLING, Backing, Choosing, Look, Refining, those_of

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO

    import numpy as np
    from PIL import Image
    from typing_extensions import Unpack

    from se2net.predictor import Predictor

Name = str | os.PathLike[str]
_LOADING = Lock()
_loaded: "Callable[..., Predictor]" = lru_cache(4)(lambda model: se2net.load(model))


class Removing(Refining, Choosing, Backing, Look, total=False):
    model: Name
    only_mask: bool


@overload
def remove(data: "Image.Image", **options: "Unpack[Removing]") -> "Image.Image": ...
@overload
def remove(data: "np.ndarray", **options: "Unpack[Removing]") -> "np.ndarray": ...
@overload
def remove(data: "bytes | Name | IO[bytes]", **options: "Unpack[Removing]") -> bytes: ...
def remove(data: Any, **options: "Unpack[Removing]") -> Any:
    """Remove a photo's background. The model is loaded at the first call, and kept.

    A PIL image gives a PIL image, and an array gives a uint8 array. Bytes, a path or a file give a PNG's bytes.
    `only_mask` gives the mask in place of the cut-out, and `model` is as in `se2net.load`.
    The other keywords are those of `Predictor.predict` and of `Saliency.cutout`.
    """
    import numpy as np
    from PIL import Image

    from se2net.batch.outputs import Output
    from se2net.cutout.style import Style
    from se2net.image import to_image

    if unknown := options.keys() - Removing.__optional_keys__:
        raise TypeError(f"remove() got an unexpected keyword argument {min(unknown)!r}")
    style = Style.from_options(**those_of(STYLING, options))
    output = Output("mask" if options.get("only_mask") else "cutout", style=style)
    with _LOADING:
        predictor = _loaded(options.get("model", DEFAULT_MODEL))
    result = predictor.predict(data, **those_of(FINDING, options))
    if isinstance(data, Image.Image | np.ndarray):
        image = to_image(output.picture(result))
        return image if isinstance(data, Image.Image) else np.array(image)
    return output.encode(result)
