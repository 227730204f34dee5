"""The page, in headless Chromium."""

import base64
import io
import json
import re
import shutil
from zipfile import ZipFile

import httpx
import numpy as np
import pytest
from forms import BROKEN
from gradio_client import Client, handle_file
from helpers import ASTRONAUT, CAT, COFFEE, iou, pixels
from pages import CUTOUT, add, changes, clear, download, shown, tab, toggle, zipped
from PIL import Image
from playwright.sync_api import expect

import se2net

COPY_A_PICTURE = """async () => {
    const canvas = new OffscreenCanvas(123, 77);
    canvas.getContext("2d").fillRect(0, 0, 123, 77);
    await navigator.clipboard.write([new ClipboardItem({"image/png": await canvas.convertToBlob()})]);
}"""
WATCH_FOR_THE_COARSE_PREVIEW = """() => {
    window.sawCoarse = false;
    const look = () => (sawCoarse ||= Boolean(document.querySelector(".se-busy")));
    new MutationObserver(look).observe(document.body, {subtree: true, childList: true});
}"""


@pytest.fixture
def page(visit):
    page = visit()
    add(page, COFFEE)
    expect(page.locator("#stages img:visible")).to_have_count(8)
    return page


def test_a_photo_gives_eight_maps_and_each_toggle_changes_the_result(page):
    images = page.locator("#stages img").all()
    steps = ["Stage 1", "Stage 2", "Stage 3", "Fusion"]
    assert [image.get_attribute("alt") for image in images] == [f"{b}: {s}" for b in ("Edge", "Region") for s in steps]
    assert len({image.get_attribute("src") for image in images}) == 8
    timing = page.locator("#result .se-note").inner_text()
    results = [changes(page, CUTOUT, toggle(page, name).click) for name in ("CRF", "Edge-guided", "Detail") * 2]
    assert len(set(results)) == 6
    expect(page.locator(CUTOUT)).to_have_attribute("src", results[0])
    assert page.locator("#result .se-note").inner_text() == timing


def test_downloads_are_full_size_and_named_after_the_photo(page, coffee):
    name, path = download(page, "Download mask")
    assert name == "coffee-mask.png" and np.abs(pixels(path) / 255 - coffee.mask).mean() < 0.001
    name, path = download(page, "Download cut-out")
    assert name == "coffee-cutout.png" and pixels(path).shape == (400, 600, 4)
    name, path = download(page, "Download figure")
    assert name == "coffee-dinov2-figure.png" and pixels(path).shape[1] > 6 * 400
    name, path = download(page, "Download maps")
    with ZipFile(path) as archive:
        arrays = np.load(archive.open("maps.npz"))
        assert len(arrays) == 9 and {f"{key}.png" for key in arrays} < set(archive.namelist())
        assert name == "coffee-dinov2-maps.zip" and arrays["region-detail"].dtype == np.float32
        assert archive.read("settings.txt") == b"Model: dinov2. CRF: off. Edge-guided: off. Detail: on.\n"


def test_cut_out_options(page):
    page.get_by_role("button", name="Cut-out options").click()
    page.get_by_label("JPEG").check()
    page.get_by_role("button", name="Download cut-out").click()
    expect(page.locator(".toast-body")).to_contain_text("cannot be transparent")
    expect(page.get_by_role("button", name="Download cut-out")).to_have_attribute("aria-busy", "false")
    changes(page, CUTOUT, page.get_by_label("Blurred").check)
    changes(page, CUTOUT, page.get_by_label("Colour", exact=True).check)
    assert shown(page, CUTOUT)[0, 0].min() > 250
    page.locator("#colour .dialog-button").click()
    changes(page, CUTOUT, page.locator("#colour .color-gradient").click)
    changes(page, CUTOUT, page.get_by_label("Picture", exact=True).check)
    changes(page, CUTOUT, lambda: add(page, CAT, "#picture"))
    expect(page.get_by_label("number input for Threshold")).to_be_hidden()
    for name in ("Hard edge", "Shadow", "Crop"):
        changes(page, CUTOUT, toggle(page, name).check)
    changes(page, CUTOUT, lambda: page.get_by_label("number input for Margin").fill("10"))
    changes(page, CUTOUT, lambda: page.get_by_label("Canvas size").fill("700x500"))
    name, path = download(page, "Download cut-out")
    assert name == "coffee-cutout.jpg" and pixels(path).shape == (500, 700, 3)
    assert np.abs(pixels(path).astype(int) - shown(page, CUTOUT)).mean() < 3


def test_examples_paste_and_the_webcam_each_run_it(visit):
    page = visit(permissions=["camera", "clipboard-read", "clipboard-write"])
    page.evaluate(COPY_A_PICTURE)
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
    page.locator("#after").get_by_label("CRF", exact=True).check()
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
    first = changes(page, boxes, page.locator("#box").get_by_label("11").check)
    expect(page.locator("#voting")).to_contain_text("11×11 boxes")
    page.get_by_label("number input for Colour weight").clear()
    changes(page, "img[alt='Region after CRF']", lambda: page.get_by_label("number input for Colour weight").fill("15"))
    changes(page, boxes, lambda: page.get_by_label("number input for Edge threshold").fill("0.9"))
    page.get_by_role("button", name="Reset these settings").click()
    expect(loupe).to_have_attribute("src", first)


def test_against_the_truth(page, coffee, tmp_path):
    tab(page, "Against the truth")
    Image.new("1", (30, 20)).save(tmp_path / "small.png")
    for path, error in ((CAT, "looks like a photo"), (tmp_path / "small.png", "30×20, but the photo is 600×400")):
        add(page, path, "#truth-mask")
        expect(page.locator("#truth [role=alert]")).to_contain_text(error)
        clear(page, "#truth-mask")
    Image.fromarray((coffee.mask > 0.5).astype(np.uint8)).save(tmp_path / "truth.png")
    add(page, tmp_path / "truth.png", "#truth-mask")
    expect(page.locator("#truth tr:has(small)")).to_contain_text(re.compile(r"Detail on screen\s*(1\.0|0\.99)"))
    assert shown(page, "img[alt^='The truth']").max() == 255
    toggle(page, "Edge-guided").check()
    expect(page.locator("#truth tr:has(small)")).to_contain_text("Edge-guided + detail")
    page.locator("#examples button").first.click()  # another photo takes the mask away
    expect(page.locator("#truth")).to_contain_text("Add this photo's ground-truth mask")


def test_a_region_only_model_with_two_stages_beside_another(page):
    held = []
    page.route("**/queue/join*", lambda route: held.append(route), times=1)
    page.locator("#model").get_by_label("tiny.safetensors").check()
    expect(page.locator("#stages img:visible")).to_have_count(0)  # the old model's maps go before the new ones come
    while not held:
        page.wait_for_timeout(50)
    held[0].continue_()
    expect(page.locator("#stages img")).to_have_count(3)
    tab(page, "What changed")
    expect(page.locator("#changes")).to_contain_text("From Stage 1 to Fusion")
    page.locator("#after").get_by_label("Stage 3").check()
    expect(page.locator("#changes")).to_contain_text("This model has no Stage 3 step")
    tab(page, "Refinement")
    expect(page.locator("#voting")).to_contain_text("no edge branch")
    tab(page, "Compare models")
    expect(page.locator("#other").get_by_label("dinov2")).to_be_checked()  # never the model itself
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
    for index in (2, 5, 3):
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


def test_it_fits_a_phone_in_the_dark(visit):
    page = visit(390, 664, color_scheme="dark")
    page.locator("#examples button").first.click()
    expect(page.locator("#stages img:visible")).to_have_count(8)
    expect(page.locator(CUTOUT)).to_be_in_viewport(ratio=0.9)
    assert page.get_by_label("Remove Image").bounding_box()["width"] >= 30
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert all(image.bounding_box()["width"] > 140 for image in page.locator("#stages img").all())


def test_a_download_is_busy_only_while_it_is_made_and_no_click_is_dropped(page):
    button, held, names = page.get_by_role("button", name="Download mask"), [], []
    page.on("download", lambda download: names.append(download.suggested_filename))
    page.route("**/queue/join*", lambda route: held.append(route), times=1)
    button.click()
    expect(button).to_have_attribute("aria-busy", "true")
    page.get_by_role("button", name="cat.jpg").click()
    expect(page.locator("#result")).to_contain_text("451×300")
    button.click()
    held[0].continue_()
    expect(button).to_have_attribute("aria-busy", "false")
    page.wait_for_timeout(1000)
    assert sorted(names) == ["cat-mask.png", "coffee-mask.png"]


def test_ctrl_v_takes_a_picture_and_text_leaves_the_photo_alone(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    add(page, CAT)
    expect(page.locator("#result")).to_contain_text("451×300")
    page.locator("#result input").press("End")
    expect(page.get_by_label("Paste from clipboard")).to_be_hidden()
    page.evaluate("navigator.clipboard.writeText('words')")
    page.keyboard.press("Control+V")
    expect(page.locator(CUTOUT)).to_be_visible()
    page.evaluate(COPY_A_PICTURE)
    page.keyboard.press("Control+V")
    expect(page.locator("#result")).to_contain_text("123×77")
    expect(page.locator("#result input")).to_have_value("50")


def test_the_detail_tab_magnifies_the_photo_s_own_pixels(page):
    tab(page, "Detail stage")
    expect(page.locator("#detail")).to_contain_text("Pass 1: one tile")
    expect(page.locator("img[alt='Kind map']")).to_be_visible()
    side = min(page.locator(".se-actual").first.evaluate("button => button.clientWidth"), 300)
    expect(page.locator("img[alt='Photo at 100%']")).to_have_js_property("naturalWidth", side)
    changes(page, "img[alt='Photo at 100%']", lambda: page.locator(".se-spot").click(position={"x": 2, "y": 2}))
    np.testing.assert_array_equal(shown(page, "img[alt='Photo at 100%']"), pixels(COFFEE)[:side, :side])
    assert page.locator("img[alt='After at 100%']").bounding_box()["width"] == side
    assert (shown(page, "img[alt='Before at 100%']") != shown(page, "img[alt='After at 100%']")).any()
    changes(page, "img[alt='Photo at 100%']", lambda: page.keyboard.press("ArrowRight"))


def test_every_interface_gives_the_same_pixels(visit, server, command, predictor, tmp_path):
    Image.open(COFFEE).resize((1500, 1000)).save(photo := tmp_path / "large.png")
    finding = {"edge_guided": True, "largest": True}
    look = {"background": "blur", "size": "900x700", "margin": "5%", "shadow": True, "grow": -2, "feather": 3}
    look |= {"outline": 6, "centre": True}
    options, found = finding | look, {}

    def choose(within):
        for group in within.get_by_role("button", name=re.compile("and fix|and steps|Cut-out options")).all():
            group.click()
        for name in ("Edge-guided", "largest object", "Crop", "Shadow", "Centre"):
            toggle(within, name).check()
        within.get_by_label("Blurred").check()
        within.get_by_label("Canvas size").fill("900x700")
        for name, value in (("Margin", "5"), ("Grow", "-2"), ("Feather", "3"), ("Sticker", "6")):
            within.get_by_label(f"number input for {name}").fill(value)

    page = visit()
    page.evaluate(WATCH_FOR_THE_COARSE_PREVIEW)
    add(page, photo)
    expect(page.locator("#result")).to_contain_text("1500×1000")
    assert page.evaluate("sawCoarse")
    choose(page.locator("#one"))
    found["page"] = download(page, "Download cut-out")[1]

    tab(page, "Many photos")
    add(page, [photo], "#photos")
    expect(page.locator("#photos tr.file")).to_have_count(1)
    choose(page.locator("#many"))
    page.get_by_role("button", name="Make a zip").click()
    found["batch"] = zipped(page)["large.png"]

    flags = [f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}" for name, value in options.items()]
    command("predict", photo, *flags, "-o", tmp_path / "shell.png")
    found["shell"] = tmp_path / "shell.png"
    answer = httpx.post(f"{server.url}/cutout", params=options, content=photo.read_bytes(), timeout=120)
    found["HTTP"] = io.BytesIO(answer.content)
    found["remove"] = io.BytesIO(se2net.remove(photo, **options))
    expected = np.asarray(predictor.predict(photo, **finding).cutout(**look))
    for name, file in found.items():
        np.testing.assert_array_equal(pixels(file), expected, name)

    client = Client(server.url, download_files=tmp_path, verbose=False, analytics_enabled=False)
    mask = client.predict(handle_file(photo), edge_guided=True, api_name="/predict")[0]
    client.close()
    np.testing.assert_array_equal(pixels(mask), predictor.predict(photo, edge_guided=True).alpha)


def test_the_page_gives_the_scores_that_evaluate_gives(page, command, coffee, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    shutil.copy(COFFEE, tmp_path / "images")
    Image.fromarray(coffee.mask > 0.5).save(truth := tmp_path / "masks/coffee.png")
    tab(page, "Against the truth")
    add(page, truth, "#truth-mask")
    expect(page.locator("#truth tbody tr")).to_have_count(8)
    rows = [row.replace(" on screen", "").split("\t") for row in page.locator("#truth tbody tr").all_inner_texts()]
    report = json.loads(command("evaluate", tmp_path / "images", truth.parent, "--json").out)["region"]
    assert rows == [[step, f"{scores['max_f']:.4f}", f"{scores['mae']:.4f}"] for step, scores in report.items()]


def test_the_api_s_page_loads_from_this_server_alone(visit, server):
    page = visit()
    page.goto(f"{server.url}/docs")
    page.get_by_text("Cut the salient object out").click()
    expect(page.locator("table.parameters")).to_contain_text("outline_colour")


def test_edge_guided_is_one_map_on_every_tab_and_the_last_step_can_be_chosen(page):
    for crf, start, end in ((False, "Fusion", "Edge-guided"), (True, "CRF", "CRF + edge-guided")):
        toggle(page, "CRF").set_checked(crf)
        tab(page, "Refinement")
        expect(page.locator("#voting")).to_contain_text(f"2. {end}.")
        gained = re.search(r"([\d,]+) gained", page.locator("#voting").inner_text())[1]
        tab(page, "What changed")
        page.locator("#before").get_by_label(start, exact=True).check()
        page.locator("#after").get_by_label(end, exact=True).check()
        expect(page.locator("#changes")).to_contain_text(f"From {start} to {end}")
        expect(page.locator("#changes")).to_contain_text(f"{gained} pixels gained")
    page.locator("#before").get_by_label("CRF + detail", exact=True).check()
    page.locator("#after").get_by_label("Result").check()
    expect(page.locator("#changes")).to_contain_text(re.compile(r"to Result\s*0 pixels gained\s*0 pixels lost"))


def test_a_comparison_says_that_it_is_working(page):
    tab(page, "Compare models")
    expect(page.locator("#compare img:visible")).to_have_count(3)
    page.route("**/queue/join*", lambda route: None, times=1)
    page.locator("#other").get_by_label("mobile").check()
    expect(page.locator("#compare img:visible")).to_have_count(0)


def test_on_a_phone_the_magnifier_s_frame_is_what_it_shows_and_no_arrow_is_lost(visit):
    page = visit(390, 844)
    add(page, COFFEE)
    page.locator("#inspector").get_by_role("button", name=re.compile("More", re.I)).first.click()
    page.locator("#inspector .overflow-dropdown").get_by_text("Detail stage").click()
    photo = page.locator("img[alt='Photo at 100%']")
    page.wait_for_function("document.querySelector('.se-actual img')?.naturalWidth < 200")
    side = photo.evaluate("image => image.naturalWidth")
    assert side == photo.locator("..").evaluate("button => button.clientWidth")
    page.locator(".se-spot").click()
    for _ in range(6):
        page.keyboard.press("ArrowRight", delay=60)
    page.wait_for_function("Math.abs(document.querySelector('.se-spot').dataset.x - 0.65) < 0.01")
    page.locator("img[alt='After at 100%']").click()
    expect(page.locator("dialog[open]")).to_contain_text("After, enlarged")
