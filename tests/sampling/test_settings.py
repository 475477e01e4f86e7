import pytest
from hypothesis import given
from hypothesis import strategies as st
from lmms_eval.utils import simple_parse_args_string

from ettc_lmms import EttcError
from ettc_lmms.sampling.settings import Settings


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("", Settings(0.8, 50, 0.95, 1024)),
        ("top_k=-1,top_p=None,until=[]", Settings(top_k=0, top_p=1.0)),
        ("temperature=1,max_tokens=64.0,num_beams=1", Settings(1.0, max_new_tokens=64)),
        ('until=["END", "\\n\\n"],top_k=5', Settings(top_k=5, until=("END", "\n\n"))),
        ("until=[INST]", Settings(until=("[INST]",))),
        ("until=5", Settings(until=("5",))),
        ("until=END,min_p=0.1", Settings(until=("END",), extra={"min_p": 0.1})),
    ],
)
def test_values_are_read_as_the_command_line_gives_them(typed, expected):
    assert Settings.parse(simple_parse_args_string(typed)) == expected


@pytest.mark.parametrize(
    "typed", ["top_k=1.5", "max_new_tokens=0", "temperature=nan", "temperature=-1", "num_beams=4"]
)
def test_a_bad_value_is_refused_by_name(typed):
    with pytest.raises(EttcError, match=typed.partition("=")[0]):
        Settings.parse(simple_parse_args_string(typed))


@given(
    st.builds(
        Settings,
        temperature=st.floats(0, 2),
        top_k=st.integers(0, 100),
        top_p=st.floats(0.01, 1),
        until=st.tuples(st.text(min_size=1)),
    )
)
def test_spelled_out_settings_read_back_the_same(settings):
    assert Settings.parse(settings.gen_kwargs()) == settings
