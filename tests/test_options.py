"""Every interface takes the options of options.py, and no others."""

import io
import re
from inspect import signature

import numpy as np
import pytest
from helpers import CAT, COFFEE, ROOT, pixels
from PIL import Image

import se2net
from se2net.cutout.style import Style
from se2net.options import FINDING, OPTIONS, STYLING
from se2net.settings import Request


def test_the_checks_take_exactly_the_declared_options_and_defaults():
    for check, group in ((Request.from_options, FINDING), (Style.from_options, STYLING)):
        defaults = {name: parameter.default for name, parameter in signature(check).parameters.items()}
        expected = {name: None if option.default == "transparent" else option.default for name, option in group.items()}
        assert defaults == expected


def test_the_manual_has_a_row_for_every_option():
    rows = re.findall(r"^\| (`--.*?) \|", (ROOT / "docs/usage.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert {name.replace("_", "-") for name in OPTIONS} <= set(re.findall(r"--([a-z-]+)", " ".join(rows)))


def test_any_changed_option_makes_a_result_again(quick, tmp_path, monkeypatch):
    keys = []
    monkeypatch.setattr("se2net.batch.command.predict", lambda *_, options, **__: keys.append(options))
    texts = {"box": "1,1,50,50", "mask": tmp_path / "m.png", "background": "red", "size": "9x9", "margin": "1%"}
    texts |= {"outline_colour": "red", "output": "mask", "format": "webp", "quality": "50"}
    Image.new("L", (451, 300), 255).save(texts["mask"])
    quick(CAT, "-o", tmp_path)
    for name, option in OPTIONS.items():
        value = [] if option.text is bool else [texts.get(name, "0.5" if option.text is float else "5,5")]
        needs = ["--format", "webp"] * (name == "quality")
        assert quick(CAT, "-o", tmp_path, f"--{name.replace('_', '-')}", *value, *needs).status == 0
    assert len(set(keys)) == 1 + len(OPTIONS)


def test_remove_gives_back_the_type_that_it_was_given_and_loads_once(predictor, coffee, monkeypatch):
    loads = []
    se2net.simple._loaded.cache_clear()
    monkeypatch.setattr(se2net, "load", lambda model: loads.append(model) or predictor)
    expected = np.asarray(coffee.cutout())
    np.testing.assert_array_equal(pixels(io.BytesIO(se2net.remove(COFFEE.read_bytes()))), expected)
    image = se2net.remove(Image.open(COFFEE), background=(255, 255, 255, 255), crop=True)
    assert (image.mode, image.size) == ("RGB", coffee.cutout(crop=True).size)
    mask = se2net.remove(pixels(COFFEE), only_mask=True)
    np.testing.assert_array_equal(mask, coffee.alpha)
    assert loads == ["dinov2"] and mask.flags.writeable
    with pytest.raises(TypeError, match="bgcolor"):
        se2net.remove(COFFEE, bgcolor="white")
