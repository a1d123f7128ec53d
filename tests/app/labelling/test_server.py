import io
from queue import Queue

import httpx
import pytest
from PIL import Image

import wass
from tests.app.labelling.small_pile import labels_in, write_pile

CHANGE = {"changes": [{"id": 0, "label": "cat", "mark": "", "was": ""}]}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    Image.new("RGB", (8, 8)).save(folder / "private.png")
    pile = write_pile(folder / "pile", 12)
    with wass.label(pile, labels=folder / "labels.csv", browser=False) as served:
        yield served


@pytest.fixture
def client(page):
    url = httpx.URL(page.url)
    with httpx.Client(base_url=url.copy_with(query=None), params=url.params, trust_env=False) as c:
        yield c


def test_it_serves_the_page_and_the_piles_pictures_on_loopback(client):
    assert client.base_url.host == "127.0.0.1"
    assert "default-src 'none'" in client.get("/").text
    assert Image.open(io.BytesIO(client.get("/pictures/large/0").content)).size == (40, 32)
    forwarded = {"host": "localhost:9999", "origin": "http://localhost:9999"}
    assert client.post("/state", json={}, headers=forwarded).json()["total"] == 12


@pytest.mark.parametrize(
    ("token", "headers"),
    [
        ("", {}),
        ("é" * 32, {}),
        (None, {"origin": "http://example.test"}),
        (None, {"origin": "http://127.0.0.1:1"}),
        (None, {"origin": "null"}),
        (None, {"host": "example.test"}),
        (None, {"host": "localhost.example.test", "origin": "http://localhost.example.test"}),
    ],
)
def test_a_request_without_the_token_or_from_elsewhere_is_refused(page, client, token, headers):
    asked = {"headers": headers, "params": {} if token is None else {"token": token}}
    assert client.get("/", **asked).status_code == 403
    assert client.get("/pictures/large/0", **asked).status_code == 403
    assert client.post("/label", json=CHANGE, **asked).status_code == 403
    assert not labels_in(page.session.file.path)


def test_another_site_may_link_to_the_page_and_not_show_its_pictures(client):
    headers = {"sec-fetch-site": "cross-site"}
    assert client.get("/", headers=headers).status_code == 200
    assert client.get("/pictures/small/0", headers=headers).status_code == 403


@pytest.mark.parametrize(
    "path",
    ["/labels.csv", "/private.png", "/pictures/large/12", "/pictures/large/-1", "/pictures/huge/0"]
    + ["/pictures/large/..%2Fprivate.png", "/pictures/%2E%2E/private.png"],
)
def test_nothing_outside_the_pile_is_served(client, path):
    assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    "change", [{"id": -1}, {"id": "0"}, {"label": " "}, {"label": 3}, {"mark": "guess"}]
)
def test_a_bad_change_is_refused_with_those_beside_it(page, client, change):
    good = CHANGE["changes"][0]
    assert client.post("/label", json={"changes": [good, good | change]}).status_code == 409
    assert client.post("/label", json={"changes": [{}]}).status_code == 400
    assert not labels_in(page.session.file.path)


def test_the_browser_is_given_an_address_that_works_once(tmp_path, monkeypatch):
    monkeypatch.setattr("webbrowser.open", (opened := Queue()).put)
    with wass.label(write_pile(tmp_path / "pile", 6), labels=tmp_path / "labels.csv") as page:
        address = opened.get(timeout=30)
        assert address != page.url
        assert httpx.get(address, follow_redirects=True, trust_env=False).url == page.url
        assert httpx.get(address, trust_env=False).status_code == 403


def test_a_taken_port_is_named_and_leaves_the_file_free(page, tmp_path):
    pile, options = (
        write_pile(tmp_path / "pile", 6),
        {"labels": tmp_path / "a.csv", "browser": False},
    )
    with pytest.raises(OSError, match="cannot use port"):
        wass.label(pile, port=httpx.URL(page.url).port, **options)
    wass.label(pile, **options).close()
