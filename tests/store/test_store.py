import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms import EttcError
from ettc_lmms.cli import main
from ettc_lmms.sampling.jobs import Prompt, Sample
from ettc_lmms.sampling.settings import Settings
from ettc_lmms.store import keys
from ettc_lmms.store.files import store_root
from ettc_lmms.store.shelf import Shelf

VERSION_1 = Path(__file__).parent / "version-1"
"""Written by the release that introduced the format. Never change or regenerate it."""
PROMPT = Prompt((b"picture", "Which tree?"), "Be brief.")
DESCRIPTION = keys.describe({"backend": "native", "weights": "abc"}, Settings(), 1234)
samples = st.builds(Sample, st.text(st.characters()), st.none() | st.integers(0), st.booleans())


def write(folder, texts):
    with closing(Shelf(folder)) as shelf:
        shelf.open({})
        for number, sample in enumerate(texts):
            shelf.add("p", number, sample)
    return shelf


@pytest.fixture
def stored():
    shutil.copytree(VERSION_1, store_root())
    return store_root()


def test_a_store_of_version_1_opens_whole_under_todays_keys(stored):
    shelf, prompt = Shelf(stored / keys.shelf_key(DESCRIPTION)), keys.prompt_key(PROMPT)
    assert shelf.load([prompt, "retired"]) == {
        prompt: {
            0: Sample("It is an oak.\nAnswer: A", 9, False),
            1: Sample("橡树, so", 1024, True),
            2: Sample("B"),
        },
        "retired": {},
    }
    assert shelf.applied == {"temperature": 0.8}
    assert keys.first_seed(shelf.folder.name, prompt) == 989153059


@given(st.lists(samples, min_size=1, max_size=5), st.data())
def test_a_file_cut_anywhere_keeps_exactly_its_whole_records(written, data):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), written)
        (path,) = Path(folder).iterdir()
        os.truncate(path, data.draw(st.integers(0, path.stat().st_size)))
        whole = max(path.read_bytes().count(b"\n") - 1, 0)
        assert Shelf(Path(folder)).load(["p"])["p"] == dict(enumerate(written[:whole]))


def test_retiring_spares_another_jobs_file(tmp_path):
    mine = write(tmp_path, [Sample("mine")])
    write(tmp_path, [Sample("theirs")])
    assert Shelf(tmp_path).load(["p"])["p"] == {0: Sample("mine")}
    mine.retirement(["p"]).carry_out()
    assert Shelf(tmp_path).load(["p"])["p"] == {0: Sample("theirs")}


def test_a_newer_format_is_refused_not_passed_over(tmp_path):
    (tmp_path / "1.samples.jsonl").write_text('{"format": "ettc-store", "version": 2}\n')
    with pytest.raises(EttcError, match=r"version 2.*upgrade"):
        Shelf(tmp_path).load(["p"])


def test_the_command_lists_and_sizes_the_store(stored, capsys):
    assert main(["store"]) == main(["store", "size"]) == 0
    _, row, total, size = capsys.readouterr().out.splitlines()
    assert "tiny    T=0.8 k=50 p=0.95 tokens=1024 seed=1234  1        3" in row
    assert total == size == f"3 samples, 0.0 MB, in {stored}"


def test_pruning_deletes_only_what_was_named_and_confirmed(stored, capsys):
    (stored / "notes").mkdir()
    for spared in (["tiny"], ["--spent", "--yes"], ["--unused-for", "36500", "--yes"]):
        assert main(["store", "prune", *spared]) == 0
    for refused in (["--yes"], ["tiny", "typo", "--yes"], ["--unused-for", "-1", "--yes"]):
        assert main(["store", "prune", *refused]) == 1
    assert "no shelf or member called typo" in capsys.readouterr().err
    assert len(list(stored.iterdir())) == 2
    assert main(["store", "prune", "tiny", "--yes"]) == 0
    assert [path.name for path in stored.iterdir()] == ["notes"]
