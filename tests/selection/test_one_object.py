import numpy as np
import pandas as pd
import pytest

import wass

ROWS = np.array([[0.0, 1], [1, 1], [10, 1], [11, 1], [50, 1], [51, 1]])
LABELS = np.repeat(["<b>a", "$x$ \x1b", "far"], 2)
TARGET = ROWS[[0, 1, 0, 1, 0, 1, 2, 3]]


@pytest.mark.parametrize("kind", [wass.Source, wass.Features])
def test_a_source_may_bring_its_labels(kind):
    source = kind(ROWS, LABELS)
    for selection in (wass.select(source, TARGET), wass.select(source, target=TARGET)):
        assert selection.weights == pytest.approx([0.25, 0.75, 0])
    assert wass.select(source, [0, 0, 0, 0, 1, 1], TARGET).classes.tolist() == [0, 1]


def test_a_source_without_labels_is_refused():
    for source in (ROWS, wass.Features(ROWS), pd.DataFrame(ROWS, columns=["features", "labels"])):
        with pytest.raises(ValueError, match=r"\(source, labels, target\)"):
            wass.select(source, TARGET)


def test_labelled_features_need_no_y_source():
    source, y = wass.Features(ROWS, LABELS), [0] * 6 + [1] * 2
    short, long = (
        wass.WassClassifier(random_state=0).fit(TARGET, y, source, *labels)
        for labels in ([], [LABELS])
    )
    assert short.source_classes_.tolist() == sorted(set(LABELS))
    assert np.array_equal(short.predict_proba(ROWS), long.predict_proba(ROWS))


def test_a_selection_prints_by_weight_with_labels_as_text():
    selection = wass.select(ROWS, LABELS, TARGET)
    lines, page = str(selection).splitlines(), selection._repr_html_()
    assert [line.split() for line in lines[1:3]] == [
        ["<b>a", "75.0%", "0"],
        ["$x$", r"\x1b", "25.0%", "0"],
    ]
    assert "Chosen: 2 of 3 classes" in lines and "Chosen: 2 of 3 classes" in page
    assert page.index("&lt;b&gt;a") < page.index("75.0%") < page.index("25.0%") < page.index("far")
    assert not any(text in page for text in ("<b>", "$x$", "\x1b"))


def test_a_long_selection_is_cut_short_in_a_notebook():
    rows = np.arange(50.0)[:, None]
    page = wass.select(rows, range(50), rows)._repr_html_()
    assert page.count("</tr>") == 32 and page.index("and 20 more") < page.index("40.0%")
