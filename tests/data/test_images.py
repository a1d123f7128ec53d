import unicodedata

import numpy as np
import pytest
from PIL import Image

from wass.data.folders import read_folder
from wass.data.images import open_rgb

GREY = np.add.outer(np.arange(24) * 6, np.arange(32) * 3).astype(np.uint8)
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])


@pytest.mark.parametrize(
    ("name", "image", "shown", "tolerance"),
    [
        ("grey.png", Image.fromarray(GREY), GREY[..., None], 0),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), GREY[..., None], 0),
        ("deep.tif", Image.fromarray(GREY.astype(np.uint16) * 257), GREY[..., None], 0),
        ("float.tif", Image.fromarray(GREY / np.float32(255)), GREY[..., None], 0),
        ("palette.png", Image.fromarray(COLOUR).quantize(256), COLOUR, 2),
        ("opaque.png", Image.fromarray(COLOUR).convert("RGBA"), COLOUR, 0),
        ("clear.png", Image.new("RGBA", (32, 24)), np.full((24, 32, 3), 255), 0),
        ("print.jpeg", Image.fromarray(COLOUR).convert("CMYK"), COLOUR, 3),
        ("photo.JPG", Image.fromarray(COLOUR), COLOUR, 3),
        ("web.webp", Image.fromarray(COLOUR), COLOUR, 4),
    ],
)
def test_images_open_as_a_viewer_shows_them(tmp_path, name, image, shown, tolerance):
    image.save(tmp_path / name)
    (path,), _ = read_folder(tmp_path)
    assert np.abs(np.asarray(open_rgb(path)).astype(int) - shown).mean() <= tolerance


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(COLOUR)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(open_rgb(tmp_path / "turned.png"), COLOUR)


@pytest.mark.parametrize("limit", [100, 500])
def test_an_image_past_the_pixel_limit_is_refused(tmp_path, monkeypatch, limit):
    Image.fromarray(GREY).save(tmp_path / "big.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    with pytest.raises(ValueError, match=f"big.png is past Pillow's limit of {limit} .* shrink"):
        open_rgb(tmp_path / "big.png")


@pytest.mark.filterwarnings("error")
def test_system_files_are_ignored(tmp_path, write_folder):
    clean = read_folder(write_folder(tmp_path, {"a": 0, "b": 1}))
    junk = ".DS_Store a/Thumbs.db a/._a.jpg a/.ipynb_checkpoints/0.png __MACOSX/a/0.png README.md"
    for name in junk.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("junk")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert read_folder(tmp_path) == clean and clean[1] == ["a"] * 4 + ["b"] * 4


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("nothing/notes.txt", "nothing has no images"),
        ("a/phone.HEIC", "phone.HEIC; convert"),
        ("cover.png", "unlabelled, because cover.png"),
    ],
)
def test_surprises_are_warned_of(tmp_path, write_folder, extra, message):
    write_folder(tmp_path, {"a": 0})
    (tmp_path / extra).parent.mkdir(exist_ok=True)
    (tmp_path / extra).touch()
    with pytest.warns(UserWarning, match=message):
        read_folder(tmp_path)


def test_accents_are_spelt_one_way(tmp_path, write_folder):
    write_folder(tmp_path, {unicodedata.normalize("NFD", "café"): 0}, count=1)
    assert read_folder(tmp_path)[1] == ["caf\u00e9"]
