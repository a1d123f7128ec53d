"""`wass label`, and the same page as one file, in Chromium."""

import re
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

import wass
from tests.app.labelling.small_pile import colour_of, features_of, labels_in, rows_of, write_pile
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path
from wass.base.text import as_text

FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")
MARKUP = "</script><b>bold</b>"
expect.set_options(timeout=20_000)


@pytest.fixture
def profile(browser):
    """No script may fail, and nothing may be fetched from elsewhere."""
    with browser.new_context(viewport={"width": 1000, "height": 620}) as context:
        troubles, ours = [], ("http://127.0.0.1:", "file:", "data:", "blob:")
        context.on("weberror", lambda error: troubles.append(error.error))
        context.on("request", lambda r: r.url.startswith(ours) or troubles.append(r.url))
        yield context
        assert not troubles


@pytest.fixture
def pile(tmp_path):
    return write_pile(tmp_path / "pile", 90)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "labels.csv"


@pytest.fixture
def served(pile, file):
    with wass.label(pile, labels=file, browser=False) as page:
        yield page


@pytest.fixture
def tab(profile, served):
    return opened(profile, served.url)


def opened(profile, url):
    tab = profile.new_page()
    tab.goto(url)
    shown(tab)
    return tab


def shown(tab):
    """The name of the large picture, once it can be seen."""
    expect(tab.locator("body")).not_to_have_attribute("aria-busy", "true")
    expect(tab.locator("#picture img")).to_have_js_property("complete", True)
    return tab.get_attribute("#picture img", "title")


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)
    expect(tab.locator("body")).not_to_have_attribute("aria-busy", "true")


def name(tab, *labels):
    """Type each label, or for None the picture's colour. Return the labels by picture."""
    given = {}
    for label in labels:
        picture = shown(tab)
        given[picture] = label or colour_of(picture)
        tab.keyboard.type(given[picture])
        press(tab, "Enter")
    return given


def button(tab, text):
    return tab.get_by_role("button", name=re.compile(f"^{text}")).first


def confirming(tab, served, label):
    served.session.learner.wait()
    tab.click("[data-screen=review]")
    tab.select_option("#class", label)
    return tiles(tab, label)


def tiles(tab, label):
    expect(tab.locator("#tiles button").first).to_have_attribute("aria-label", re.compile(label))
    expect(tab.locator("#confirm")).to_be_enabled()
    return tab.locator("#tiles button").evaluate_all("all => all.map(tile => tile.ariaLabel)")


# Naming


def test_what_is_typed_is_saved_and_a_completion_only_on_request(tab, file):
    given = name(tab, "apple juice", "apple", "10", "1", "Apple")
    for keys, label in [("Tab", "apple juice"), ("ArrowDown ArrowUp", "ju")]:
        given[shown(tab)] = label
        tab.keyboard.type("ju")
        press(tab, *keys.split(), "Enter")
    assert labels_in(file) == given
    assert len(given) == 7


def test_arrows_and_an_input_methods_enter_save_nothing(tab, file):
    given = name(tab, "cat", "cow")
    picture = shown(tab)
    tab.keyboard.type("c")
    press(tab, "ArrowDown", "ArrowDown", "ArrowRight")
    for event in ({"keyCode": 229}, {"isComposing": True}, {"repeat": True}):
        tab.dispatch_event("#field", "keydown", {"key": "Enter", **event})
    assert (shown(tab), tab.input_value("#field"), labels_in(file)) == (picture, "c", given)


def test_keys_take_a_guess_skip_mark_junk_and_undo(tab, served, file):
    name(tab, *[None] * 5)
    served.session.learner.wait()
    tab.reload()
    expected = []
    for key, place, mark in [("Enter", 0, "confirmed"), ("Alt+2", 1, "confirmed")]:
        picture = shown(tab)
        guess = tab.locator("#options button > :first-child").nth(place).inner_text()
        assert (guess == colour_of(picture)) == (place == 0)
        expected.append((f"pile/{picture}", guess, mark))
        press(tab, key)
    for key, label, mark in [("ArrowRight", "", "skip"), ("Delete", "junk", "junk")]:
        expected.append((f"pile/{shown(tab)}", label, mark))
        press(tab, key)
    assert [(row["path"], row["label"], row["mark"]) for row in rows_of(file)[5:]] == expected
    tab.reload()  # which forgets neither the labels nor how to undo them
    shown(tab)
    for path, *_ in reversed(expected):
        press(tab, "Control+z")
        expect(tab.locator("#picture img")).to_have_attribute("title", Path(path).name)
    assert len(rows_of(file)) == 5


def test_the_mouse_is_enough_and_a_double_click_labels_one_picture(tab, file):
    first = shown(tab)
    button(tab, "New class").click()
    second = shown(tab)
    tab.locator("#classes button").first.dblclick(delay=100)
    shown(tab)
    assert labels_in(file) == {first: "class 1", second: "class 1"}
    button(tab, f"Go back to class 1: {first}").click()
    expect(tab.locator("#prompt")).to_contain_text("class 1")
    shown(tab)
    button(tab, "Junk").click()
    shown(tab)
    assert labels_in(file) == {first: "junk", second: "class 1"}


def test_labels_and_file_names_stay_text(profile, tmp_path, file):
    write_pile(folder := tmp_path / "pile", 6)
    for path in list(folder.iterdir()):
        path.rename(folder / f'<b>"{path.name}')
    with wass.label(features_of(folder), labels=file, browser=False) as served:
        tab = opened(profile, served.url)
        given = name(tab, MARKUP, "=1+1")
        for screen in ("review", "counts"):
            tab.click(f"[data-screen={screen}]")
        expect(tab.locator("tbody")).to_contain_text(MARKUP)
        assert not tab.locator("b").count()
    assert labels_in(file) == {picture: as_text(label) for picture, label in given.items()}


# Confirming, checking and finishing


def test_a_screenful_is_fixed_and_confirmed_by_keys(tab, served, file):
    given = name(tab, *[None] * 5)
    pictures = confirming(tab, served, "red")
    assert labels_in(file) == given
    for tile in tab.locator("#tiles button").all():
        expect(tile).to_be_in_viewport(ratio=1)
    tab.focus("#field")
    press(tab, "ArrowRight", "ArrowRight", "Space", "Control+Enter")  # not while one is picked
    assert labels_in(file) == given
    tab.keyboard.type("pink")
    press(tab, "Enter")
    press(tab, "Control+Enter")
    assert labels_in(file) == given | dict.fromkeys(pictures, "red") | {pictures[1]: "pink"}
    assert sum(row["mark"] == "confirmed" for row in rows_of(file)) == len(pictures) - 1
    press(tab, "Control+z")
    assert labels_in(file) == given | {pictures[1]: "pink"}


def test_confirming_goes_on_to_the_next_class_and_names_it(tab, served, file):
    name(tab, *[None] * 5)
    tab.set_viewport_size({"width": 1500, "height": 900})  # which holds a whole class
    confirming(tab, served, "green")
    tab.focus("#class")
    press(tab, "Control+Enter")
    tiles(tab, "red")
    expect(tab.locator("#class")).to_have_value("red")
    assert list(labels_in(file).values()).count("green") == 30


def test_classes_are_split_renamed_and_merged(tab, served, file):
    given = name(tab, *[None] * 5)
    pictures = confirming(tab, served, "red")
    tab.click("#confirm")
    expect(tab.locator("#said")).to_contain_text("Confirmed")
    tab.click("#labelled")
    expect(tab.locator("#prompt")).to_contain_text("move")
    tab.locator("#tiles button").nth(0).click()
    tab.locator("#tiles button").nth(2).click(modifiers=["Shift"])
    tab.keyboard.type("pink")
    press(tab, "Enter")
    given |= dict.fromkeys(pictures, "red") | dict.fromkeys(pictures[-3:], "pink")
    assert labels_in(file) == given
    for old, new, action in [("red", "scarlet", "Rename"), ("scarlet", "blue", "Merge")]:
        tab.click("#rename")
        tab.keyboard.type(new)
        expect(tab.locator("#do-rename")).to_have_text(action)
        tab.keyboard.press("Enter")
        expect(tab.locator("#class")).to_have_value(new)
        given = {picture: new if label == old else label for picture, label in given.items()}
        assert labels_in(file) == given


def test_a_blind_check_gives_intervals_and_finish_writes_the_results(tab, served, file, tmp_path):
    name(tab, *[None] * 5)
    tab.click("[data-screen=check]")
    shown(tab)
    assert not tab.locator("#options button, #others img").count()
    press(tab, "Enter")
    name(tab, *[None] * 7)
    shown(tab)
    press(tab, "ArrowRight")
    assert [row["mark"] for row in rows_of(file)] == [""] * 5 + ["check"] * 8
    tab.click("[data-screen=counts]")
    expect(tab.locator("#accuracy")).to_contain_text("right for 7 of the 8")
    expect(tab.locator("tbody tr")).to_have_count(4)
    tab.click("#finish")
    expect(tab.locator("#results")).to_contain_text("Written to")
    assert len(list(tmp_path.glob("results/sorted/*/*"))) == 90


# No label is lost or changed


def test_a_second_tab_adds_to_the_first_and_cannot_overwrite_it(profile, served, tab, file):
    other = opened(profile, served.url)
    assert shown(other) == shown(tab)
    given = name(tab, "cat")
    name(other, "dog")
    expect(other.locator("#trouble")).to_contain_text("'cat' in another tab")
    expect(other.locator("#prompt")).to_contain_text("cat")
    press(other, "Escape", "ArrowRight")
    expect(other.locator("#prompt")).to_have_text("What is this?")
    given |= name(other, "eel")
    press(tab, "Control+z")  # its own label, and not the later one
    assert list(labels_in(file).items()) == list(given.items())[1:]


def test_the_file_may_be_edited_while_the_page_is_open(tab, file):
    given = name(tab, "cat", "dog")
    old_copy = file.read_bytes()
    given |= name(tab, "eel")
    file.write_bytes(old_copy.replace(b",cat,", b",lion,"))
    expect(tab.locator("#classes")).to_contain_text("lion")
    expect(tab.locator("#notices")).to_contain_text("put back")
    given |= name(tab, "fox")
    assert list(labels_in(file).values()) == ["lion", "dog", "eel", "fox"]

    good = file.read_bytes()
    file.write_bytes(broken := good.replace(b",dog,", b",dog,oops"))
    name(tab, "gnu")
    expect(tab.locator("#trouble")).to_contain_text("Not saved")
    assert file.read_bytes() == broken
    file.write_bytes(good)
    press(tab, "Enter")
    assert list(labels_in(file).values()) == ["lion", "dog", "eel", "fox", "gnu"]


@contextmanager
def command(folder):
    words = [sys.executable, "-m", "wass", "label", "pile.npz", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=folder, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_a_second_command_and_a_killed_server(profile, pile, file, tmp_path):
    pile.save(tmp_path / "pile.npz")
    with command(tmp_path) as server:
        tab = opened(profile, server.stdout.readline().split()[-1])
        given = name(tab, "cat", "dog")

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (60, resource.RLIM_INFINITY))
        tab.route("**/card*", lambda route: None)  # what was typed must not wait for this answer
        refused = name(tab, "eel")
        expect(tab.locator("#trouble")).to_contain_text("Not saved")
        assert ({shown(tab): tab.input_value("#field")}, labels_in(file)) == (refused, given)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        press(tab, "Enter")
        given |= refused

        with command(tmp_path) as second:
            assert "open in another `wass label`" in second.stderr.read()
            assert second.wait() == 2
        given |= name(tab, "fox")
    name(tab, "gnu")
    expect(tab.locator("#trouble")).to_contain_text("Not saved: wass label has stopped")
    assert labels_in(file) == given
    with wass.label(pile, labels=file, browser=False) as resumed:
        expect(opened(profile, resumed.url).locator("#status")).to_contain_text("4 of 90")


# Looks


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 760), (360, 420), (700, 340)])
def test_every_screen_can_be_read_with_its_picture_in_view(tab, served, width, height):
    name(tab, None, None, None, "a long label " * 5, *[f"class {n}" for n in range(4)])
    tab.set_viewport_size({"width": width, "height": height})
    for screen, ready in [("check", "#picture"), ("review", "#tiles"), ("counts", "tbody")]:
        tab.click(f"[data-screen={screen}]")
        expect(tab.locator(f"{ready} > *").first).to_be_visible()
        for theme in ("light", "dark"):
            tab.emulate_media(color_scheme=theme)
            assert not tab.evaluate(FAULTS, width < 500)
    tab.click("[data-screen=name]")
    assert not tab.evaluate(FAULTS, width < 500)
    tab.locator("#classes button").last.scroll_into_view_if_needed()
    picture = tab.locator("#picture img")
    expect(picture).to_be_in_viewport(ratio=1)
    assert picture.bounding_box()["height"] > 90
    picture.hover(position={"x": 20, "y": 10}, timeout=2000)  # fails if something covers it


# The page as one file


def sheet_tab(profile, suggestions, path):
    suggestions.save(path)
    return opened(profile, path.as_uri())


def downloaded(tab, folder, action=None):
    with tab.expect_download() as download:
        action() if action else tab.keyboard.press("Control+s")
    download.value.save_as(path := folder / "downloads" / download.value.suggested_filename)
    return path


def test_a_download_is_read_back_exactly(profile, pile, tmp_path):
    labels = [MARKUP, "=1+1", "'@home", 'a, "b"; c', "桡足类 é", "-1", "apple juice", "apple"]
    tab = sheet_tab(profile, wass.suggest(pile, 9), tmp_path / "todo.html")
    assert not tab.evaluate(FAULTS, False)
    given, skipped = name(tab, *labels), shown(tab)
    press(tab, "ArrowRight")
    path = downloaded(tab, tmp_path)
    assert path.name == "todo.csv"
    assert [row["label"] for row in rows_of(path)] == [*map(as_text, labels), ""]
    sheet = open_path(path, ReadingFlags(), labelled=True)
    assert dict(zip((image.name for image in sheet.images), sheet.labels, strict=True)) == given
    assert [image.name for image in sheet.skips] == [skipped]
    assert not tab.locator("b").count()


def test_tabs_reloads_and_later_downloads_hold_all_the_labels(profile, pile, tmp_path):
    tab = sheet_tab(profile, wass.suggest(pile, 4), tmp_path / "todo.html")
    given = name(tab, "cat")
    assert downloaded(tab, tmp_path).name == "todo.csv"
    given |= name(opened(profile, tab.url), "dog")
    tab.reload()
    name(tab, "oops")
    press(tab, "Control+z")
    given |= name(tab, "eel", "fox")
    path = downloaded(tab, tmp_path)
    assert (path.name, labels_in(path)) == ("todo-2.csv", given)
    expect(tab.locator("#said")).to_contain_text("not todo.csv")


def test_a_new_page_of_the_same_name_offers_the_old_ones_labels(profile, pile, tmp_path):
    given = name(sheet_tab(profile, wass.suggest(pile, 2), tmp_path / "todo.html"), "cat", "dog")
    tab = sheet_tab(profile, wass.suggest(pile, 3, check=True), tmp_path / "todo.html")
    assert labels_in(downloaded(tab, tmp_path, button(tab, "Download those").click)) == given
    expect(tab.locator("#notices")).to_be_hidden()
    name(tab, "eel")
    rows = rows_of(downloaded(tab, tmp_path))
    assert [(row["label"], row["check"]) for row in rows] == [("eel", "1"), ("", "1"), ("", "1")]


def test_a_browser_without_storage_says_so_and_still_downloads(profile, pile, tmp_path):
    profile.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    tab = sheet_tab(profile, wass.suggest(pile, 2), tmp_path / "todo.html")
    given = name(tab, "cat", "dog")
    expect(tab.locator("#trouble")).to_contain_text("cannot remember")
    assert labels_in(downloaded(tab, tmp_path)) == given
