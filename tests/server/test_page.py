"""The page, in headless Chromium."""

import base64
import io
import re
import shutil
from zipfile import ZipFile

import numpy as np
import pytest
from forms import BROKEN
from helpers import ASTRONAUT, CAT, COFFEE, iou, pixels
from PIL import Image
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
CUTOUT = "#result .se-right"


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--use-fake-device-for-media-stream"]
    with sync_playwright() as playwright:  # with no Chromium on the path, Playwright's own is used
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, server):
    """Open the page as a new visitor. It may raise no script error, and ask no other host for anything."""
    contexts, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(width=1440, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(server.url), refuse)
        page.on("pageerror", faults.append)
        page.goto(server.url)
        page.wait_for_selector("#examples img")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(visit):
    page = visit()
    add(page, COFFEE)
    expect(page.locator("#stages img:visible")).to_have_count(8)
    return page


def add(page, path, where="#photo"):
    page.set_input_files(f"{where} input[type=file]", path)


def clear(page, where="#photo"):
    page.locator(where).get_by_label("Remove Image").click()


def shown(page, selector):
    url = page.locator(selector).first.get_attribute("src")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def changes(page, selector, action):
    image = page.locator(selector).first
    before = image.get_attribute("src")
    action()
    expect(image).not_to_have_attribute("src", before)
    return before


def download(page, label):
    with page.expect_download() as event:
        page.get_by_role("button", name=label).click()
    return event.value.suggested_filename, event.value.path()


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def toggle(page, name):
    return page.get_by_role("checkbox", name=name)


def test_a_photo_gives_eight_maps_and_each_toggle_changes_the_result(page):
    images = page.locator("#stages img").all()
    steps = ["Stage 1", "Stage 2", "Stage 3", "Fusion"]
    assert [image.get_attribute("alt") for image in images] == [f"{b}: {s}" for b in ("Edge", "Region") for s in steps]
    assert len({image.get_attribute("src") for image in images}) == 8
    timing = page.locator("#result .se-note").inner_text()
    results = [changes(page, CUTOUT, toggle(page, name).click) for name in ("CRF", "Edge-guided", "CRF", "Edge-guided")]
    assert len(set(results)) == 4
    expect(page.locator(CUTOUT)).to_have_attribute("src", results[0])
    assert page.locator("#result .se-note").inner_text() == timing


def test_downloads_are_full_size_and_named_after_the_photo(page, coffee):
    name, path = download(page, "Download mask")
    assert name == "coffee-mask.png" and np.abs(pixels(path) / 255 - coffee.mask).mean() < 0.001
    name, path = download(page, "Download cut-out")
    assert name == "coffee-cutout.png" and pixels(path).shape == (400, 600, 4)
    name, path = download(page, "Download figure")
    assert name == "coffee-figure.png" and pixels(path).shape[1] > 7 * 400
    name, path = download(page, "Download maps")
    with ZipFile(path) as archive:
        arrays = np.load(archive.open("maps.npz"))
        assert len(arrays) == 11 and {f"{key}.png" for key in arrays} < set(archive.namelist())
        assert name == "coffee-maps.zip" and arrays["region-edge-guided"].dtype == np.float32


def test_cut_out_options(page):
    page.get_by_role("button", name="Cut-out options").click()
    page.get_by_label("JPEG").check()
    page.get_by_role("button", name="Download cut-out").click()
    expect(page.locator(".toast-body")).to_contain_text("cannot be transparent")
    changes(page, CUTOUT, page.get_by_label("Blurred").check)
    changes(page, CUTOUT, page.get_by_label("Colour", exact=True).check)
    assert shown(page, CUTOUT)[0, 0].min() > 250
    page.locator("#colour .dialog-button").click()
    changes(page, CUTOUT, page.locator("#colour .color-gradient").click)
    changes(page, CUTOUT, page.get_by_label("Picture", exact=True).check)
    changes(page, CUTOUT, lambda: add(page, CAT, "#picture"))
    changes(page, CUTOUT, toggle(page, "Hard edge").check)
    toggle(page, "Crop").check()
    name, path = download(page, "Download cut-out")
    assert name == "coffee-cutout.jpg" and pixels(path).shape[1] < 450


def test_examples_paste_and_the_webcam_each_run_it(visit):
    page = visit(permissions=["camera", "clipboard-read", "clipboard-write"])
    page.evaluate("""async () => {
        const canvas = new OffscreenCanvas(123, 77);
        canvas.getContext("2d").fillRect(0, 0, 123, 77);
        await navigator.clipboard.write([new ClipboardItem({"image/png": await canvas.convertToBlob()})]);
    }""")
    page.get_by_label("Paste from clipboard").click()
    expect(page.locator("#result")).to_contain_text("Nothing salient")
    assert shown(page, CUTOUT).shape == (77, 123, 4)
    page.get_by_role("button", name="astronaut.jpg").press("Enter")
    expect(page.locator("#result")).to_contain_text("512×512")
    clear(page)
    page.get_by_label("Capture from camera").click()
    page.get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('#photo video')?.videoWidth > 0")
    page.get_by_label("capture photo").click()
    expect(page.locator("#stages img:visible")).to_have_count(8)


def test_photos_that_a_browser_cannot_show(visit, forms, coffee):
    page = visit()
    for name in ("iphone.HEIC", "turned.tiff", "exif7.jpg", "фото 【1】 é #2%20&.bmp"):
        add(page, forms / "same" / name)
        expect(page.locator(CUTOUT)).to_be_visible()
        assert iou(shown(page, CUTOUT)[..., 3] > 127, coffee.mask > 0.5) > 0.95
        page.wait_for_function("document.querySelector('#photo img').naturalWidth == 600")
        clear(page)
        expect(page.locator("#result")).to_contain_text("Add a photo")


def test_a_dropped_file_that_the_browser_has_no_type_for(visit, forms):
    page = visit()
    files = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(atob(bytes), c => c.charCodeAt(0))], "iphone.HEIC"));
            return transfer;
        }""",
        base64.b64encode((forms / "same/iphone.HEIC").read_bytes()).decode(),
    )
    page.locator("#photo").get_by_text("Drop Image Here").dispatch_event("drop", {"dataTransfer": files})
    expect(page.locator(CUTOUT)).to_be_visible()


def test_a_broken_file_is_named_with_its_cause(visit, forms):
    page = visit()
    page.locator("#examples button").first.click()
    for name, cause in BROKEN.items():
        clear(page)
        add(page, forms / "broken" / name)
        expect(page.locator("#result [role=alert]")).to_have_text(re.compile(f"^{name}: .*{cause}"))


def test_maps_are_shaded_and_open_large_by_keyboard(page):
    for shading in ("Heat", "Overlay"):
        changes(page, "#stages img", page.get_by_label(shading).check)
        assert np.ptp(shown(page, "#stages img"), axis=2).max() > 100
    page.get_by_role("button", name="Region: Stage 2").press("Enter")
    expect(page.locator("dialog[open]")).to_contain_text("Region: Stage 2")
    assert page.locator("dialog img").bounding_box()["width"] > 800
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_count(0)
    page.locator("#result input").press("End")
    expect(page.locator("#result .se-left")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")


def test_what_changed_counts_the_pixels_that_it_shows(page):
    tab(page, "What changed")
    page.locator("#before").get_by_label("Fusion").check()
    page.locator("#after").get_by_label("CRF").check()
    expect(page.locator("#changes")).to_contain_text("From Fusion to CRF")
    was, now = (shown(page, f"#changes .se-{side}") > 127 for side in ("left", "right"))
    assert (was != now).any()
    expect(page.locator("#changes")).to_contain_text(f"{(now & ~was).sum():,} pixels gained")
    expect(page.locator("#changes")).to_contain_text(f"{(was & ~now).sum():,} pixels lost")


def test_refinement_has_a_magnifier_and_live_settings(page):
    tab(page, "Refinement")
    boxes, loupe = "img[alt='Boxes and flips']", page.locator("img[alt='Boxes, magnified']")
    frame = page.locator(boxes).bounding_box()
    page.locator(boxes).click(position={"x": frame["width"] / 4, "y": frame["height"] / 2})

    def centred_on():
        inner, outer = loupe.bounding_box(), loupe.locator("..").bounding_box()
        return (outer["x"] + outer["width"] / 2 - inner["x"]) / inner["width"]

    assert centred_on() == pytest.approx(0.25, abs=0.01)
    page.keyboard.press("ArrowRight")
    assert centred_on() == pytest.approx(0.275, abs=0.01)
    page.get_by_label("number input for Box size").clear()
    first = changes(
        page, boxes, lambda: page.get_by_label("number input for Box size").press_sequentially("11", delay=400)
    )
    expect(page.locator("#refinement")).to_contain_text("11×11 boxes")
    changes(page, "img[alt='Region after CRF']", lambda: page.get_by_label("number input for Colour weight").fill("15"))
    changes(page, boxes, lambda: page.get_by_label("number input for Edge threshold").fill("0.9"))
    page.get_by_role("button", name="Reset these settings").click()
    expect(loupe).to_have_attribute("src", first)


def test_against_the_truth(page, coffee, tmp_path):
    tab(page, "Against the truth")
    add(page, CAT, "#truth-mask")
    expect(page.locator("#truth [role=alert]")).to_contain_text("cat.jpg is 451×300, but the photo is 600×400")
    clear(page, "#truth-mask")
    Image.fromarray(coffee.mask > 0.5).save(tmp_path / "truth.png")
    add(page, tmp_path / "truth.png", "#truth-mask")
    expect(page.locator("#truth circle")).to_have_count(12)
    expect(page.locator("#truth svg").first).to_have_attribute("aria-label", re.compile(r"CRF 0\.99"))
    page.locator("#examples button").first.click()  # another photo takes the mask away
    expect(page.locator("#truth")).to_contain_text("Add this photo's ground-truth mask")


def test_a_region_only_model_with_two_stages_beside_another(page):
    page.locator("#model").get_by_label("tiny.safetensors").check()
    expect(page.locator("#stages img")).to_have_count(3)
    tab(page, "What changed")
    expect(page.locator("#changes")).to_contain_text("From Stage 1 to Fusion")
    page.locator("#after").get_by_label("Stage 3").check()
    expect(page.locator("#changes")).to_contain_text("This model has no Stage 3 step")
    tab(page, "Refinement")
    expect(page.locator("#refinement")).to_contain_text("no edge branch")
    tab(page, "Compare models")
    page.locator("#other").get_by_label("dinov2").check()
    captions = [re.compile(r"tiny.safetensors: \d+ ms"), re.compile(r"dinov2: \d+ ms"), "Where they differ"]
    expect(page.locator("#compare figcaption")).to_have_text(captions)


def test_quick_flips_end_on_the_last_choice(page):
    with_crf = changes(page, CUTOUT, toggle(page, "CRF").click)
    changes(page, CUTOUT, toggle(page, "Edge-guided").click)
    for name in ["CRF", "Edge-guided"] * 5:
        toggle(page, name).click(delay=0)
    page.wait_for_timeout(2000)
    expect(page.locator(CUTOUT)).to_have_attribute("src", with_crf)


def test_an_old_photo_s_maps_never_show_beside_a_new_one(page):
    page.evaluate("""() => {
        window.mixed = [];
        const look = () => {
            const photo = decodeURIComponent(document.querySelector("#photo img")?.src ?? "");
            for (const image of document.querySelectorAll(".se-panel img")) {
                const from = image.closest(".se-panel").dataset.photo;
                if (image.checkVisibility({visibilityProperty: true}) && !photo.endsWith(from)) mixed.push(from);
            }
            requestAnimationFrame(look);
        };
        look();
    }""")
    for index in (1, 4, 2):
        page.locator("#examples button").nth(index).click()
        page.wait_for_timeout(150)
    expect(page.locator("#result")).to_contain_text("451×300")
    clear(page)
    add(page, ASTRONAUT)
    clear(page)
    page.wait_for_timeout(2000)
    expect(page.locator("#result")).to_contain_text("Add a photo")
    assert page.evaluate("mixed") == []


def test_two_visitors_see_only_their_own(page, visit):
    other = visit()
    assert other.locator(".se-panel img").count() == 0
    add(other, CAT)
    expect(other.locator("#result")).to_contain_text("451×300")
    changes(page, CUTOUT, toggle(page, "CRF").click)
    assert shown(page, CUTOUT).shape == (400, 600, 4) and shown(other, CUTOUT).shape == (300, 451, 4)


def test_an_expired_photo_asks_to_be_added_again(page, server):
    for upload in server.temp.rglob("coffee.jpg"):
        upload.unlink()
    toggle(page, "CRF").click()
    expect(page.locator("#result [role=alert]")).to_have_text("coffee.jpg is no longer on the server: add it again")
    clear(page)
    add(page, COFFEE)
    expect(page.locator(CUTOUT)).to_be_visible()


def test_many_photos_come_back_as_a_zip(visit, forms):
    page = visit()
    tab(page, "Many photos")
    add(page, [forms / "same/turned.png", forms / "same/turned.webp", forms / "broken/cut-off.jpg", CAT], "#photos")
    expect(page.locator("#photos tr.file")).to_have_count(4)
    page.get_by_role("button", name="Make a zip").click()
    expect(page.get_by_label("Report")).to_have_value(re.compile("^3 of 4 done.\ncut-off.jpg: damaged"))
    with page.expect_download() as event:
        page.locator("#zip a").click()
    with ZipFile(event.value.path()) as archive:
        assert archive.namelist() == ["turned.png.png", "turned.webp.png", "cat.png"]
        assert pixels(archive.open("cat.png")).shape == (300, 451, 4)


def test_it_fits_a_phone_in_the_dark(visit):
    page = visit(390, color_scheme="dark")
    page.locator("#examples button").first.click()
    expect(page.locator("#stages img:visible")).to_have_count(8)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert all(image.bounding_box()["width"] > 140 for image in page.locator("#stages img").all())
