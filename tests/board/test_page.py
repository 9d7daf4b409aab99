"""The page, in a real browser."""

import csv
import os
import shutil
from pathlib import Path

import pytest
import soundfile
from playwright.sync_api import sync_playwright

from benchbox_speech.defenses.firm import Firm
from helpers import cli, run, run_lexicon, save
from toys import Restores, Spots, reviews, write_table

HOSTILE = "=1+1</td><script>alert(1)</script>|[x](y) \\input{z}_%\x1b[31m/../../up"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program and not os.environ.get("CI"):
        pytest.skip("install chromium to test the page")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a run's page. The test fails if the page logs an error, shows a dialog or asks for anything."""
    trouble, pages = [], []

    def open_page(results, **options):
        page = browser.new_page(**options)
        address = (results.folder / "index.html").absolute().as_uri()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url == address or r.url.startswith("data:") or trouble.append(r.url))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def labels(table):
    return table.locator("tbody tr:visible td:nth-child(2)").all_inner_texts()


def download(page, kind):
    with page.expect_download() as waiting:
        page.get_by_role("link", name=kind).first.click()
    return Path(waiting.value.path()).read_text("utf-8")


def test_sorting_by_keyboard_filtering_charts_and_diffs(suite, visit):
    page = visit(run_lexicon(suite, defenses={"restores": Restores(), "spots": Spots()}))
    table = page.locator("table.data").nth(1)
    assert labels(table) == ["restores", "none"]
    table.get_by_role("button", name="Robust accuracy").focus()
    page.keyboard.press("Enter")
    assert labels(table) == ["none", "restores"]
    page.keyboard.press("Space")
    assert labels(table) == ["restores", "none"]
    assert table.locator("[aria-sort=descending]").inner_text().startswith("Robust accuracy")
    page.get_by_label("Filter rows").fill("REST")
    assert labels(table) == ["restores"]
    charts = [
        "ROC under the ranking attacks",
        "Clean against robust",
        "Accuracy by budget",
        "Accuracy under each attack",
    ]
    assert page.locator(".chart figcaption").all_inner_texts() == charts
    assert page.locator(".diff ins").first.inner_text() in ("decent", "fine", "cheeky", "odd")
    assert "no flags raised" in page.inner_text("main")


def test_a_phone_in_dark_mode(suite, visit):
    page = visit(
        run_lexicon(suite, defenses={"spots": Spots()}), viewport={"width": 360, "height": 700}, color_scheme="dark"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 28)"


@pytest.mark.slow
def test_audio_loads_and_a_grid_of_options_becomes_a_heat_map(clips, visit):
    for name, index in (("a", 0), ("b", 1)):
        soundfile.write(f"{name}.wav", clips[index].input[:8000], 16000)
    write_table(Path("clean.csv"), [("a.wav", "the")], header=("path", "text"))
    write_table(Path("made.csv"), [("b.wav", "a.wav")], header=("path", "original"))
    suite = {"dataset": {"use": "audio-files", "path": "clean.csv"}, "models": {"hf-ctc": {}}}
    grid = {
        f"{name}-{size}": Firm(distribution=name, window=size) for name in ("gamma", "normal") for size in (3, 5, 11)
    }
    page = visit(run(suite | {"attacks": {"precomputed": {"path": "made.csv"}}}, defenses=grid))
    page.wait_for_function("() => [...document.querySelectorAll('audio')].every(audio => audio.readyState > 0)")
    assert page.evaluate("[...document.querySelectorAll('audio')].map(audio => audio.duration)") == [0.5] * 3
    assert page.evaluate("[...document.images].map(image => image.naturalHeight)") == [129] * 3
    assert page.locator(".heat th").all_inner_texts() == ["3", "5", "11", "gamma", "normal"]


@pytest.mark.slow
def test_users_text_stays_text_everywhere(suite, visit, tmp_path):
    write_table(Path("test.csv"), [(f"<img src=x onerror=alert(1)> {text}", label) for text, label in reviews(20, 2)])
    suite |= {"name": HOSTILE, "defenses": {HOSTILE: {"use": "sem"}}, "models": {"word-cnn": {"epochs": 4}}}
    results = run(suite, out=None)
    assert results.folder.resolve().parent == tmp_path / "runs"
    page = visit(results)
    assert HOSTILE in page.locator("table.data td").all_text_contents()
    assert "<img src=x" in page.inner_text("#examples")
    assert "'" + HOSTILE in [row[1] for row in csv.reader(download(page, "CSV").splitlines())]
    assert r"\textbackslash{}input\{z\}\_\%" in download(page, "LaTeX")
    assert (results.folder / "summary.csv").read_text("utf-8").splitlines()[1].startswith("'=1+1")
    markdown = (results.folder / "README.md").read_text("utf-8")
    assert r"&lt;/script&gt;\|\[x\](y)" in markdown
    assert "<script" not in markdown
    assert "\x1b" not in cli("run", save(suite), "--jobs", 1) + markdown
