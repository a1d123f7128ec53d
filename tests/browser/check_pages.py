"""The built book, a report and the page to label on, in Chromium.

`make browser` runs this after `make book`; the file's name keeps it out of `make test`. The browser
is `chromium` on the PATH, or the program that the variable CHROMIUM names.
"""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import sync_playwright

import wass
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path
from wass.base.text import as_text

ROOT = Path(__file__).parents[2]
HTML = ROOT / "_build" / "html"
FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")
PHONE, DESKTOP = 390, 1280
REDRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def listed(entry):
    """The pages in and below an entry of the table of contents."""
    yield from (entry[key] for key in ("root", "file") if key in entry)
    for key in ("parts", "chapters", "sections"):
        for child in entry.get(key, ()):
            yield from listed(child)


@pytest.fixture(scope="module")
def tab():
    program = shutil.which(os.environ.get("CHROMIUM") or "chromium")
    assert program, "install chromium, or set CHROMIUM to the browser's path"
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to start as root.
        browser = playwright.chromium.launch(
            executable_path=program,
            chromium_sandbox=os.geteuid() != 0,
            ignore_default_args=["--hide-scrollbars"],  # readers have them
        )
        yield browser.new_page(offline=True, reduced_motion="reduce")
        browser.close()


def faults(tab, path, planted=""):
    """What cannot be read on a page, in each theme and at each width."""
    assert path.exists(), f"there is no {path}; run `make book`"
    tab.set_viewport_size({"width": DESKTOP, "height": 900})
    tab.goto(path.as_uri())
    still = "* { transition: none !important; animation: none !important }"
    tab.add_style_tag(content=still + planted)
    if tab.locator("article .math").count():
        tab.wait_for_selector("mjx-container", state="attached")
        tab.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => null)")
    tab.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    found = []
    for theme in ("light", "dark"):
        tab.emulate_media(color_scheme=theme)
        tab.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
        for width in (DESKTOP, PHONE):
            tab.set_viewport_size({"width": width, "height": 900})
            tab.evaluate(REDRAWN)  # by then the page has marked its wide tables
            found += [f"{theme}, {width}: {f}" for f in tab.evaluate(FAULTS, width == PHONE)]
    return found


@pytest.mark.parametrize("page", list(listed(yaml.safe_load((ROOT / "_toc.yml").read_bytes()))))
def test_a_page_of_the_book_can_be_read(tab, page):
    found = faults(tab, HTML / f"{page}.html")
    assert not found, "\n".join(found)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_book_takes_the_theme_of_the_device(tab, theme):
    with tab.context.browser.new_page(offline=True, color_scheme=theme) as fresh:
        fresh.goto((HTML / f"{TABLE}.html").as_uri())
        assert fresh.get_attribute("html", "data-theme") == theme


def test_figures_bring_their_own_background_to_the_dark_theme():
    figures = list((HTML / "_images").glob("*.png"))
    assert figures
    for path in figures:
        with Image.open(path) as figure:
            assert np.asarray(figure.convert("RGBA"))[..., 3].min() == 255, path


def test_a_report_can_be_read(tab, command, write_folder, sample, tmp_path):
    names = {f"{name}, as the shop's catalogue has it": name for name in np.unique(sample.labels)}
    source = write_folder(tmp_path / "source", names)
    target = write_folder(tmp_path / "target", dict(list(names.items())[:6]), start=4)
    small = ["--model", "resnet18.a1_in1k", "--size", 64, "--resamples", 5]
    files = ["--out", tmp_path / "model.npz", "--report", tmp_path / "report.html"]
    status, _, messages = command("fit", source, target, *small, *files)
    assert status == 0, messages
    found = faults(tab, tmp_path / "report.html")
    assert not found, "\n".join(found)


TABLE, THEORY = "notebooks/replication/table1", "notebooks/theory/bounds"
PROTOCOL = "book/protocol"
WIDE = "mjx-math { font-size: 300% !important }"


@pytest.mark.parametrize(
    ("page", "planted", "expected"),
    [
        (TABLE, ".wass-caption { color: #444 !important }", "dark, 1280: contrast"),
        (TABLE, ".wass-origin { opacity: 0.3 }", "light, 390: contrast"),
        (TABLE, "th { position: static !important }", "390: row labels scroll away"),
        (TABLE, ".wass-table { overflow: hidden !important }", "390: clipped"),
        (TABLE, "body::after { content: '.'; width: 600px }", "390: the page scrolls sideways"),
        (THEORY, WIDE + "mjx-container { overflow: hidden !important }", "390: clipped maths"),
        (THEORY, WIDE, "1280: wide maths"),
        (THEORY, "mjx-assistive-mml { max-width: none !important }", "1280: maths on a scroll bar"),
        (TABLE, ".wass-more { display: none }", "390: nothing shows more columns"),
        (TABLE, "thead { position: static !important }", "390: the header scrolls away"),
        (TABLE, ".wass-judged { margin-top: 900px }", "1280: its link lands far from a claim"),
        (PROTOCOL, "code, pre { width: 3em } pre * { white-space: normal !important }", "broken"),
    ],
)
def test_a_planted_fault_is_found(tab, page, planted, expected):
    assert any(expected in fault for fault in faults(tab, HTML / f"{page}.html", planted))


MARKUP = "</script><b>bold</b>"


@pytest.fixture
def pile(tmp_path, sample):
    """Six tight groups of four images. One file's path spells an end tag."""
    paths = [tmp_path / "<" / "script>" / f'<b>é, "{row}".png' for row in range(24)]
    paths[0].parent.mkdir(parents=True)
    for path, picture in zip(paths, sample.pictures, strict=False):
        Image.fromarray(picture).save(path)
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(6, 64)), 4, axis=0) + rng.normal(size=(24, 64)) / 10
    return wass.Features(rows, paths=np.array(paths, str))


@pytest.fixture
def labelling(tab):
    """A fresh profile, in which no script may fail and nothing may be fetched."""
    own, troubles = tab.context.browser.new_page(offline=True), []
    own.on("pageerror", lambda error: troubles.append(error))
    own.on("request", lambda r: r.is_navigation_request() or troubles.append(r.url))
    yield own
    own.close()
    assert not troubles


def opened(tab, suggestions, path):
    suggestions.save(path)
    tab.goto(path.as_uri())


def enter(tab, *labels):
    for label in labels:
        tab.keyboard.type(label)
        tab.keyboard.press("Enter")


def shown(tab):
    return [field.input_value() for field in tab.locator("input").all()]


def downloaded(tab, folder, key="Control+s"):
    with tab.expect_download() as download:
        tab.keyboard.press(key)
    path = folder / "downloads" / download.value.suggested_filename
    download.value.save_as(path)
    with path.open(encoding="utf-8", newline="") as file:
        return path, list(csv.DictReader(file))


def test_typed_labels_are_read_back_exactly(labelling, pile, tmp_path):
    chosen = wass.suggest(pile, 8)
    labels = [MARKUP, "=1+1", "'@home", 'a, "b"; c', "桡足类 é", "-1", "-x", "007"]
    opened(labelling, chosen, tmp_path / "todo.html")
    enter(labelling, *labels)
    path, rows = downloaded(labelling, tmp_path, "Enter")  # the last field leads to the button
    assert path.name == "todo.csv"
    assert [row["label"] for row in rows] == list(map(as_text, labels))
    np.testing.assert_allclose([float(row["share"]) for row in rows], chosen.shares, atol=1e-6)
    sheet = open_path(path, ReadingFlags(), labelled=True)
    assert sheet.labels.tolist() == labels
    assert list(map(str, sheet.images)) == chosen.paths.tolist()
    assert not labelling.locator("b").count()


def test_labels_complete_from_those_typed_and_those_given(labelling, pile, tmp_path):
    earlier = wass.Features(pile.features[:2], np.array(["copepod", MARKUP]), pile.paths[:2])
    opened(labelling, wass.suggest(pile, 7, labelled=earlier), tmp_path / "next.html")
    enter(labelling, "Co", "</", "diatom", "d")
    for keys in (["c", "o", "Backspace"], ["c", "o"], ["c", "ArrowDown"]):
        for key in (*keys, "Enter"):
            labelling.keyboard.press(key)
    expected = ["copepod", MARKUP, "diatom", "diatom", "co", "co", "copepod", "copepod", MARKUP]
    assert shown(labelling) == expected
    assert [row["label"] for row in downloaded(labelling, tmp_path)[1]] == expected
    assert not labelling.locator("b").count()


def test_work_survives_a_reload_and_sheets_do_not_mix(labelling, pile, tmp_path):
    page, first = tmp_path / "todo.html", wass.suggest(pile, 3)
    opened(labelling, first, page)
    enter(labelling, "cat")
    labelling.keyboard.type("dog")
    labelling.reload()
    assert shown(labelling) == ["cat", "dog", ""]
    labelling.get_by_role("button", name="dog").click()  # fills the first empty field

    opened(labelling, wass.suggest(pile, 3, check=True), page)
    assert shown(labelling) == ["", "", ""]
    enter(labelling, "eel")
    rows = downloaded(labelling, tmp_path)[1]
    assert [(row["label"], row["check"]) for row in rows] == [("eel", "1"), ("", "1"), ("", "1")]

    opened(labelling, first, page)
    assert shown(labelling) == ["cat", "dog", "dog"]


def test_a_browser_without_storage_says_so_and_still_saves(labelling, pile, tmp_path):
    labelling.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    opened(labelling, wass.suggest(pile, 2), tmp_path / "todo.html")
    enter(labelling, "cat")
    assert "cannot remember" in labelling.inner_text("header")
    assert [row["label"] for row in downloaded(labelling, tmp_path)[1]] == ["cat", ""]


def test_each_picture_stands_beside_its_group_and_can_be_read(labelling, pile, tmp_path):
    opened(labelling, wass.suggest(pile, 6), tmp_path / "todo.html")
    cards = labelling.locator("article").all()
    assert len(cards) == 6
    for card in cards:
        pictures = card.locator("img").evaluate_all("all => all.map(i => [i.alt, i.naturalWidth])")
        rows = {int(name.split('"')[1]) for name, width in pictures if width == 28}
        assert (len(rows), len({row // 4 for row in rows})) == (4, 1)
        assert "16.7%" in card.inner_text()
    enter(labelling, "cat", "a long label " * 9)
    found = faults(labelling, tmp_path / "todo.html")
    assert not found, "\n".join(found)
