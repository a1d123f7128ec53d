import base64
import struct
import subprocess
import sys
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from wass.app.io.folders import read_folder
from wass.app.io.images import open_rgb

GREY = np.add.outer(np.arange(24) * 6, np.arange(32) * 3).astype(np.uint8)
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])
# Red on the left and blue on the right, stored on its side. pi-heif cannot write such a file.
HEIC = (
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAcdtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAAB6wABAAAAAAAAALwAAgAAAAACpwABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAABBmlwcnAAAADl"
    "aXBjbwAAAHVodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAp"
    "QgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbqrprm4CGgwIAAAAyAAAADAIRiAAEABkQBwXPBiQAAABNjb2xybmNseAABAA0A"
    "BoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAAChjbGFwAAAAEAAAAAEAAAAgAAAAAf///9AAAAAC////4AAAAAIAAAAQcGl4"
    "aQAAAAADCAgIAAAACWlyb3QDAAAAGWlwbWEAAAAAAAAAAQABBoECAwWEhgAAABppcmVmAAAAAAAAAA5jZHNjAAIAAQAB"
    "AAAA6G1kYXQAAAC4KAGvBPIIFIoGgHFk0t/+PD/8j+yHn//aIAEm1Qjs/VHHP7n2dFH//A97m/4yDRYZw1MSoUngfOLv"
    "v06+HMJEzowUec+WBVm7jgYSwUHURjYTbUfaztj7Kn+qloI8otQ26n76oMgM4VoOUJKhx9iwK/uIVeGqFNCfAfFT/Efi"
    "f4Q/ic2hq8oBFSW7BtZpcfrWhI1FMIKQVb4gCqZPlWYT4D4qf4j8T/CH/0BYzBC5F3YNJ12iolkVwAAAAAZFeGlmAABN"
    "TQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
)


@pytest.mark.parametrize(
    ("name", "image", "shown", "tolerance"),
    [
        ("grey.png", Image.fromarray(GREY), GREY[..., None], 0),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), GREY[..., None], 0),
        ("deep.tif", Image.fromarray(GREY.astype(np.uint16) * 257), GREY[..., None], 0),
        ("wide.tif", Image.fromarray(GREY.astype(np.int32)), GREY[..., None], 0),
        ("wide_deep.tif", Image.fromarray(GREY.astype(np.int32) * 257), GREY[..., None], 0),
        ("black.png", Image.new("I;16", (32, 24)), np.zeros((24, 32, 3)), 0),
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


@pytest.mark.parametrize("name", ["turned.png", "turned.tif", "turned.webp"])
def test_exif_rotation_is_applied_once(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(COLOUR)).save(tmp_path / name, exif=exif, lossless=True)
    np.testing.assert_array_equal(open_rgb(tmp_path / name), COLOUR)


def test_a_phones_heic_is_read_upright(tmp_path):
    (tmp_path / "IMG_1.HEIC").write_bytes(base64.b64decode(HEIC))
    (path,), _ = read_folder(tmp_path)
    pixels = np.asarray(open_rgb(path))
    assert pixels.shape == (16, 32, 3)
    np.testing.assert_allclose(pixels[8, [4, 28]], [[255, 0, 0], [0, 0, 255]], atol=12)


def test_importing_leaves_pillow_as_it_was():
    program = (
        "from PIL import Image, PngImagePlugin as png; limit = png.MAX_TEXT_CHUNK; "
        "import wass.app.io.images; assert png.MAX_TEXT_CHUNK == limit and 'HEIF' not in Image.OPEN"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_odd_or_bulky_metadata_costs_no_image(tmp_path):
    turned = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + turned + resolution_as_text + bytes(4)
    history = PngImagePlugin.PngInfo()
    history.add_text("history", "x" * 3_000_000, zip=True)
    image = Image.fromarray(COLOUR)
    image.rotate(90, expand=True).save(tmp_path / "text.jpg", exif=exif)
    image.save(tmp_path / "garbled.png", exif=b"not what EXIF looks like")
    image.save(tmp_path / "bulky.png", pnginfo=history)
    image.convert("CMYK").save(tmp_path / "profile.jpg", icc_profile=b"no profile")
    for path in tmp_path.iterdir():
        assert np.abs(np.asarray(open_rgb(path)).astype(int) - COLOUR).mean() <= 3


@pytest.mark.parametrize(
    ("name", "values", "span"),
    [
        ("twelve.png", GREY.astype(np.uint16) * 16, "0 to 3696"),
        ("twelve.tif", GREY.astype(np.int32) * 16, "0 to 3696"),
        ("eight.tif", GREY.astype(np.uint16), "0 to 231"),
        ("signed.tif", GREY.astype(np.int32) - 100, "-100 to 131"),
        ("float.tif", GREY.astype(np.float32), "0 to 231"),
    ],
)
def test_a_deep_image_of_unknown_scale_is_refused_with_its_range(tmp_path, name, values, span):
    Image.fromarray(values).save(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: its values run from {span}"):
        open_rgb(tmp_path / name)


def test_16_bit_colour_is_shown_and_12_bit_colour_refused(tmp_path):
    def png(values):  # Pillow cannot write it
        rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
        header = struct.pack(">IIBBBBB", 32, 24, 16, 2, 0, 0, 0)
        with (tmp_path / "deep.png").open("wb") as file:
            file.write(b"\x89PNG\r\n\x1a\n")
            for chunk in (b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b""):
                PngImagePlugin.putchunk(file, *chunk)
        return tmp_path / "deep.png"

    np.testing.assert_array_equal(open_rgb(png(COLOUR.astype(int) * 257)), COLOUR)
    with pytest.raises(ValueError, match="deep.png: its values run from 0 to 4095"):
        open_rgb(png(COLOUR.astype(int) * 16))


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
        ("a/camera.CR3", "camera.CR3; convert"),
        ("a,/0.png", "'a' and 'a,'"),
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
