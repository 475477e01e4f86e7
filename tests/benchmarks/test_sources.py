import os
import shutil
import tempfile
from unittest.mock import Mock

import datasets
import pyarrow as pa
import pytest
from PIL import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.tasks.benchmarks import load
from support.data import encode, png, write_rows, write_tqa


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ETTC_DATA_DIR", str(tmp_path))
    return tmp_path


def texts():
    return [question.text for question in load("tqa")]


def test_two_folders_with_one_name_give_their_own_rows(tmp_path, monkeypatch):
    for name in ("one", "two"):
        monkeypatch.setenv("ETTC_DATA_DIR", str(write_tqa(tmp_path / name, [{"question": name}])))
        assert texts() == [name]


def test_an_edit_is_seen_though_size_and_time_are_the_same(root):
    file = write_tqa(root, [{"question": "one"}]) / "tqa" / "test.parquet"
    before, earlier = file.stat(), load("tqa")
    write_tqa(root, [{"question": "two"}])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size
    assert texts() == ["two"]
    assert earlier[0].text == "one"


def test_images_stay_on_disk_and_outlive_their_file(root):
    files = [encode(Image.new("L", (300, 300), shade), "BMP") for shade in range(100)]
    write_tqa(root, [{"image": file} for file in files])
    before = pa.total_allocated_bytes()
    questions = load("tqa")
    assert pa.total_allocated_bytes() - before < len(files[0])
    shutil.rmtree(root / "tqa")
    assert [question.images[0] for question in questions] == files


def test_a_download_is_read_in_order_without_other_splits(root):
    for name in ("test-00001-of-00002", "test-00000-of-00002", "testmini-00000-of-00001"):
        write_tqa(root, [{"question": name}], file=f"data/{name}.parquet")
    assert texts() == ["test-00000-of-00002", "test-00001-of-00002"]
    assert [question.id for question in load("tqa")] == ["0", "1"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "ETTC_DATA_DIR is set, but there is no folder .*tqa"),
        (["train.parquet"], "neither test.parquet nor"),
        (["data/test-00000-of-00002.parquet"], "no one whole set of shards"),
        (["data/test-0-of-1-aa.parquet", "data/test-0-of-1-bb.parquet"], "no one whole set"),
        (["test.parquet", "data/test-00000-of-00001.parquet"], "Keep only one"),
    ],
)
def test_missing_or_ambiguous_files(root, files, cause):
    for file in files:
        write_tqa(root, [{}], file=file)
    with pytest.raises(EttcError, match=cause):
        load("tqa")


def test_shards_that_differ(root):
    write_tqa(root, [{}], file="data/test-0-of-2.parquet")
    write_tqa(root, [{"answer": "A"}], file="data/test-1-of-2.parquet")
    with pytest.raises(EttcError, match="differ in their columns"):
        load("tqa")


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_file_that_is_not_parquet(root, content):
    (write_tqa(root, [{}]) / "tqa" / "test.parquet").write_bytes(content)
    with pytest.raises(EttcError, match=r"cannot read .*test\.parquet as Parquet"):
        load("tqa")


def test_a_missing_column(root):
    write_rows(root / "tqa" / "test.parquet", [{"question": "?", "answer": 0, "image": png()}])
    with pytest.raises(EttcError, match=r"no column 'options'\. It has: question, answer, image"):
        load("tqa")


def test_nowhere_to_unpack(root, monkeypatch):
    write_tqa(root, [{}])
    monkeypatch.setattr(tempfile, "tempdir", str(root / "absent"))
    with pytest.raises(EttcError, match="Set TMPDIR"):
        load("tqa")


def test_rows_from_the_hub(monkeypatch):
    row = {"question": "Which?", "options": ["oak", "elm"], "answer": 1, "image": png()}
    split = datasets.Dataset.from_list([row]).cast_column("image", datasets.Image())
    monkeypatch.setattr(datasets, "load_dataset", Mock(return_value=split))
    questions = load("tqa")
    assert questions.source == "yyyyifan/TQA"
    assert (questions[0].images, questions[0].gold) == ((png(),), 1)


@pytest.mark.parametrize(
    ("name", "hub", "config", "split"),
    [
        ("mathvista", "AI4Math/MathVista", None, "testmini"),
        ("mathvision", "MathLLMs/MathVision", None, "test"),
        ("tqa", "yyyyifan/TQA", None, "test"),
        ("scienceqa", "lmms-lab-encoder/ScienceQA", "ScienceQA-IMG", "test"),
        ("mmstar", "Lin-Chen/MMStar", None, "val"),
        ("mmmu", "lmms-lab-encoder/MMMU", None, "validation"),
        ("arc_easy", "allenai/ai2_arc", "ARC-Easy", "test"),
        ("mmlu_pro_math", "TIGER-Lab/MMLU-Pro", None, "test"),
    ],
)
def test_what_the_hub_is_asked_and_what_is_said_without_it(monkeypatch, name, hub, config, split):
    monkeypatch.setattr(datasets, "load_dataset", Mock(side_effect=ConnectionError("offline")))
    with pytest.raises(EttcError, match=f"{hub}.*offline.*ETTC_DATA_DIR"):
        load(name)
    datasets.load_dataset.assert_called_once_with(hub, config, split=split)


def test_the_demo_needs_no_files(root):
    questions = load("demo")
    questions.check_images(range(6))
    assert len({question.images for question in questions}) == questions.benchmark.count == 6
    assert list(questions) == list(load("demo"))


def test_an_unknown_benchmark():
    with pytest.raises(EttcError, match=r"'mathvisa'.*mathvista"):
        load("mathvisa")
