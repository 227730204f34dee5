"""The page's main path in Firefox. Playwright drives only its own build of that, so Selenium does this."""

import shutil

import pytest
from helpers import COFFEE, pixels
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.action_chains import ActionChains, ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FIREFOX, DRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver on the path")


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = FIREFOX
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        driver.set_window_size(1400, 1000)
        yield driver


def test_a_photo_is_cut_out_mended_kept_through_a_reload_and_saved(firefox, server, tmp_path):
    until = WebDriverWait(firefox, 120, 0.1, [StaleElementReferenceException]).until

    def find(selector):
        return until(lambda _: firefox.find_element(By.CSS_SELECTOR, selector))

    def press(text):
        path = f"//*[self::button or self::label][starts-with(normalize-space(), '{text}')]"
        until(lambda _: next((e for e in firefox.find_elements(By.XPATH, path) if e.is_displayed()), None)).click()

    firefox.get(server.url)
    find("#examples img")
    find("#photo input[type=file]").send_keys(str(COFFEE))
    until(lambda _: len(firefox.find_elements(By.CSS_SELECTOR, "#stages img")) == 8)
    plain = find("#result .se-right").get_attribute("src")
    press("CRF")
    until(lambda _: find("#result .se-right").get_attribute("src") != plain)

    press("Choose and fix")
    press("Remove")
    picture = find("#editor img")
    width, height = picture.size["width"], picture.size["height"]
    ActionChains(firefox).move_to_element_with_offset(picture, -0.28 * width, 0.2 * height).click().perform()
    find(".se-editing[data-edits='1']")
    press("Erase brush")
    ActionChains(firefox).click_and_hold(find("#editor")).move_by_offset(30, 0).release().perform()
    find(".se-editing[data-edits='2']")
    zoom = find(".se-zoom").text
    ActionChains(firefox).scroll_from_origin(ScrollOrigin.from_element(find("#editor")), 0, -200).perform()
    until(lambda _: find(".se-zoom").text != zoom)

    firefox.refresh()
    find("#result .se-right")
    press("Download mask")
    saved = tmp_path / "coffee-mask.png"
    until(lambda _: saved.exists() and saved.stat().st_size)
    mask = pixels(saved)
    assert (mask[280, 130], mask[200, 310], mask[100, 290]) == (0, 0, 255)

    press("Many photos")
    find("#photos input[type=file]").send_keys(str(COFFEE))
    find("#photos tr.file")
    press("Make a zip")
    assert find("#zip a").get_attribute("download") == "se2net-cutout.zip"
