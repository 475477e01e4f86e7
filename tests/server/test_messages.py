import base64
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ettc_lmms.model_wrappers import messages
from ettc_lmms.questions.images import decode
from support.servers import picture_job


def noise(mode, size, kind, orientation=1):
    data = random.Random(0).randbytes(4 * size[0] * size[1])
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.frombytes("RGBA", size, data).convert(mode).save(file := io.BytesIO(), kind, exif=exif)
    return file.getvalue()


def payload(url):
    return base64.b64decode(url.partition(",")[2])


@given(
    st.sampled_from(
        ["RGB PNG", "RGBA PNG", "P PNG", "L JPEG", "RGB JPEG", "CMYK JPEG", "RGB WEBP"]
    ),
    st.tuples(st.integers(5, 60), st.integers(5, 60)),
    st.sampled_from([1, 3, 6]),
)
def test_a_server_sees_what_decode_gives(kind, size, orientation):
    data = noise(kind.split()[0], size, kind.split()[1], orientation)
    url = messages.data_url(data)
    sent, wanted = Image.open(io.BytesIO(payload(url))), decode(data)
    assert url.startswith(f"data:{sent.get_format_mimetype()};base64,")
    assert (sent.mode, sent.size, sent.tobytes()) == ("RGB", wanted.size, wanted.tobytes())
    assert sent.getexif().get(0x0112, 1) == 1


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_plain_file_passes_unchanged(kind):
    data = noise("RGB", (40, 30), kind)
    assert payload(messages.data_url(data)) == data


def test_a_large_image_shrinks_to_the_limit():
    assert 5_000 < len(payload(messages.data_url(noise("RGB", (200, 200), "PNG"), 20_000))) < 20_000


def test_an_image_is_encoded_once_for_all_its_requests(server, connect, monkeypatch):
    calls = []
    monkeypatch.setattr(messages, "data_url", lambda *args: calls.append(args) or "data:,")
    server.most_choices = 1
    assert len(list(connect().draw([picture_job([0, 1, 2, 7, 9])]))) == len(server.requests) == 5
    assert len(calls) == 1


@given(st.sets(st.integers(0, 30)))
def test_runs_cover_the_numbers_and_cannot_be_joined(numbers):
    runs = messages.consecutive(sorted(numbers))
    assert [number for run in runs for number in run] == sorted(numbers)
    assert not any(run.stop in numbers for run in runs)
