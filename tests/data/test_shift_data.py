import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from notebooks.lab.data.shifted import SETTINGS, draw_shifted, shifted_toy
from wass.data.datasets import MissingDataError
from wass.experiments.corpora import DataRequest, plan_corpus


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("WASS_DATA", str(tmp_path))
    return tmp_path


def test_the_three_digit_sets_share_one_shape_and_keep_their_labels(data):
    for digit in range(10):
        images = {
            f"mnist/train/{digit}/a.png": Image.new("L", (28, 28), digit),
            f"usps/train/{digit}/a.png": Image.new("L", (16, 16), 10 + digit),
            f"mnist-m/mnist_m_train/{9 - digit}.png": Image.new("RGB", (32, 32), (digit, 0, 99)),
        }
        for name, image in images.items():
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(data / name)
    listing = "".join(f"{number}.png {9 - number}\r\n" for number in range(10))
    (data / "mnist-m/mnist_m_train_labels.txt").write_text(listing, encoding="utf-8-sig")
    corpus = plan_corpus(DataRequest("digits")).outline
    colours = {"mnist": [3, 3, 3], "usps": [13, 13, 13], "mnist-m": [3, 0, 99]}
    for name, colour in colours.items():
        rows, codes = corpus.domain(name)
        assert rows[codes == 3].reshape(3, 32 * 32).mean(axis=1).tolist() == colour
    small = plan_corpus(DataRequest("mnist")).outline
    assert small.features.shape == (10, 196) and (small.features[:, 0] == small.numbers).all()


@pytest.mark.parametrize(
    ("kind", "pattern", "caltech", "key"),
    [("surf", "{}_SURF_L10.mat", "Caltech10", "fts"), ("decaf", "{}_decaf.mat", "caltech", "feas")],
)
def test_matlab_features_are_read_by_domain(data, kind, pattern, caltech, key):
    (folder := data / f"office-caltech-{kind}").mkdir()
    for value, domain in enumerate((caltech, "amazon", "webcam", "dslr")):
        content = {key: np.full((2, 3), value), "labels": [[1], [10]]}
        savemat(folder / pattern.format(domain), content)
    rows, codes = plan_corpus(DataRequest(folder.name)).outline.domain("webcam")
    assert rows.tolist() == [[2] * 3] * 2 and codes.tolist() == [0, 9]


def test_decaf_may_lack_domains_but_a_damaged_file_is_named(data):
    (folder := data / "office-caltech-decaf").mkdir()
    savemat(folder / "dslr.mat", {"feas": np.eye(2), "labels": [[1], [10]]})
    with pytest.warns(UserWarning, match="has only dslr"):
        corpus = plan_corpus(DataRequest(folder.name)).outline
    assert corpus.names[corpus.numbers].tolist() == ["dslr/backpack", "dslr/projector"]
    (folder / "webcam.mat").write_bytes((folder / "dslr.mat").read_bytes()[:150])
    with pytest.raises(ValueError, match="webcam.mat is not a whole MATLAB file"):
        plan_corpus(DataRequest(folder.name))


@pytest.mark.parametrize("name", ["digits", "office-caltech-surf", "office-caltech-decaf"])
def test_missing_data_says_where_it_goes(data, name):
    with pytest.raises(MissingDataError, match=str(data)):
        plan_corpus(DataRequest(name))


def test_a_shifted_sample_has_the_settings_counts_and_no_repeats():
    assert all(sum(shares) == pytest.approx(1) for pair in SETTINGS.values() for shares in pair)
    domain, rng = (np.arange(300), np.arange(300) // 60), np.random.default_rng(0)
    rows, codes = draw_shifted(domain, [4, 0, 2], [0.15, 0.7, 0.15], 100, rng)
    assert np.bincount(codes).tolist() == [15, 60, 15] and len(set(rows)) == 90
    assert (rows // 60 == np.array([4, 0, 2])[codes]).all()
    with pytest.raises(ValueError, match="class 4 gets no rows"):
        draw_shifted(domain, [4, 0, 2], [0.15, 0.7, 0.15], 5, rng)


def test_the_toys_classes_move_by_their_part_of_the_translation():
    (source, labels), (target, hidden) = shifted_toy(0.6, 6000, 0, translation=0.25)
    moves = [target[hidden == k].mean(axis=0) - source[labels == k].mean(axis=0) for k in range(3)]
    assert np.allclose(moves, [[-0.1, -0.1], [-0.1, -0.1], [-0.2, 0]], atol=0.03)
