"""The built book and a report, in Chromium.

`make browser` runs this after `make book`; the file's name keeps it out of `make test`.
"""

from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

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
def tab(browser):
    return browser.new_page(offline=True, reduced_motion="reduce")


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


def test_a_verdicts_link_lands_on_its_claim_on_a_phone(tab):
    tab.set_viewport_size({"width": PHONE, "height": 700})
    tab.goto((HTML / "notebooks/replication/figure04.html").as_uri() + "#figure4-added")
    expect(tab.locator("[data-label=figure4-added]")).to_be_in_viewport()


def test_a_wide_figure_keeps_its_labels_readable_on_a_phone(tab):
    tab.set_viewport_size({"width": PHONE, "height": 700})
    tab.goto((HTML / "notebooks/welcome.html").as_uri())
    assert tab.locator("#fig-welcome-steps img").bounding_box()["width"] > PHONE
    expect(tab.locator("#fig-welcome-steps .wass-more")).to_be_visible()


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
        (PROTOCOL, "code, pre { width: 3em } pre * { white-space: normal !important }", "broken"),
    ],
)
def test_a_planted_fault_is_found(tab, page, planted, expected):
    assert any(expected in fault for fault in faults(tab, HTML / f"{page}.html", planted))
