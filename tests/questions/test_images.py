import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from ettc_lmms.errors import EttcError
from ettc_lmms.questions import images
from support.data import encode, png

WHITE, BLACK, RED = (255, 255, 255), (0, 0, 0), (255, 0, 0)


def noise(format):
    return encode(Image.frombytes("RGB", (64, 64), random.Random(0).randbytes(64 * 64 * 3)), format)


def test_a_tiny_image_is_enlarged_in_proportion():
    assert images.decode(png(size=(150, 12))).size == (350, 28)


def test_an_ordinary_image_is_unchanged():
    assert images.decode(noise("PNG")).tobytes() == random.Random(0).randbytes(64 * 64 * 3)


@given(st.integers(1, 3000), st.integers(1, 40), st.booleans())
def test_any_size_ends_within_what_qwen_accepts(long, short, wide):
    picture = images.decode(png(size=(long, short) if wide else (short, long)))
    assert min(picture.size) >= 28
    assert max(picture.size) / min(picture.size) <= 200


def test_a_sliver_is_padded_not_stretched():
    picture = images.decode(png(size=(8000, 10)))
    assert picture.size == (8000, 40)
    assert (picture.getpixel((0, 9)), picture.getpixel((0, 10))) == (RED, WHITE)


@pytest.mark.parametrize(
    ("mode", "clear", "ink"), [("RGBA", 0, (*BLACK, 255)), ("LA", 0, (0, 255))]
)
def test_black_lines_on_transparent_black_show_on_white(mode, clear, ink):
    image = Image.new(mode, (40, 40), clear)
    ImageDraw.Draw(image).line([(0, 5), (39, 5)], fill=ink)
    picture = images.decode(encode(image))
    assert (picture.getpixel((9, 5)), picture.getpixel((9, 20))) == (BLACK, WHITE)


@pytest.mark.parametrize("format", ["PNG", "GIF"])
@pytest.mark.parametrize(("options", "ground"), [({}, BLACK), ({"transparency": 0}, WHITE)])
def test_palette_images(format, options, ground):
    image = Image.new("P", (40, 40), 0)
    image.putpalette([*BLACK, *RED])
    image.putpixel((3, 3), 1)
    picture = images.decode(encode(image, format, **options))
    assert (picture.getpixel((3, 3)), picture.getpixel((9, 9))) == (RED, ground)


def test_sixteen_bit_greys_keep_their_shades():
    shades = np.tile(np.array([0, 0x4040, 0x8080, 0xFFFF], dtype=np.uint16), (28, 7))
    picture = images.decode(encode(Image.fromarray(shades), transparency=0x4040))
    assert [picture.getpixel((x, 0))[0] for x in range(4)] == [0, 255, 128, 255]


def test_cmyk_keeps_its_colour_and_drops_its_profile():
    data = encode(Image.new("CMYK", (40, 40), (0, 255, 255, 0)), "JPEG", icc_profile=b"cmyk")
    picture = images.decode(data)
    assert picture.getpixel((9, 9)) == pytest.approx(RED, abs=3)
    assert "icc_profile" not in picture.info


def test_a_photo_is_turned_upright():
    image = Image.new("RGB", (80, 40), "white")
    image.paste("black", (0, 0, 40, 40))
    exif = Image.Exif()
    exif[0x0112] = 6  # Its left edge is the top.
    picture = images.decode(encode(image, "JPEG", exif=exif))
    assert picture.size == (40, 80)
    assert (picture.getpixel((20, 5)), picture.getpixel((20, 75))) == (BLACK, WHITE)


@pytest.mark.parametrize("read", [images.decode, images.check])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "missing"),
        (lambda: b"<html>Not found</html>", "not a readable"),
        (lambda: noise("PNG")[:-2000], "truncated"),
        (lambda: noise("JPEG")[:-500], "truncated"),
        (lambda: encode(Image.new("1", (9000, 9000))), "limit of 80,000,000 pixels"),
        (lambda: encode(Image.new("1", (14000, 14000))), "limit of 80,000,000 pixels"),
        (lambda: encode(Image.new("1", (200_000, 1))), "limit of 80,000,000 pixels"),
    ],
)
def test_bad_files_name_their_fault(read, make, cause):
    with images.refusing_truncation(), pytest.raises(EttcError, match=cause):
        read(make())


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["PNG", "JPEG", "GIF", "WEBP"]), st.integers(0, 700), st.integers(0, 255))
def test_a_damaged_file_is_refused_by_the_check_or_decodes(format, where, value):
    data = bytearray(noise(format))
    data[where] = value
    try:
        images.check(bytes(data))
    except EttcError:
        return
    assert images.decode(bytes(data)).mode == "RGB"
