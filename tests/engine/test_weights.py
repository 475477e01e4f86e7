import hashlib
import os
import shutil
import subprocess
import sys

import httpx2
import pytest
from huggingface_hub import constants, errors

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers import weights
from ettc_lmms.model_wrappers.weights import fingerprint

FILES = ["config.json", "model.safetensors", "merges.txt", "chat_template.jinja", "tokenizer.model"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(weights, "_SETTLED_SECONDS", -1)
    (model := tmp_path / "model").mkdir()
    for name in FILES:
        (model / name).write_text(name)
    return model


def test_a_copy_matches_whatever_else_lies_in_it(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    for name in ("README.md", "optimizer.bin", "eval_results.json", "._config.json"):
        (copy / name).write_text("other")
    assert fingerprint(str(copy)) == fingerprint(str(folder))


@pytest.mark.parametrize("name", FILES)
def test_an_edit_shows_even_with_the_same_size_and_mtime(folder, name):
    before, stat = fingerprint(str(folder)), (file := folder / name).stat()
    while file.stat().st_ctime_ns == stat.st_ctime_ns:
        file.write_text(name.upper())
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert fingerprint(str(folder)) != before


def test_untouched_files_are_not_read_again(folder, monkeypatch):
    before = fingerprint(str(folder))
    monkeypatch.delattr(hashlib, "file_digest")
    assert fingerprint(str(folder)) == before


def test_a_torn_or_unwritable_memo_is_harmless(folder, tmp_path):
    before = fingerprint(str(folder))
    for memo in (tmp_path / "cache").glob("*/*"):
        memo.write_text("ab")
    assert fingerprint(str(folder)) == before
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("a file in the way")
    assert fingerprint(str(folder)) == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone", "no such folder"), (".", "no config.json"), ("model/config.json", "is a file")],
)
def test_bad_paths(folder, name, cause):
    with pytest.raises(EttcError, match=cause):
        fingerprint(str(folder.parent / name))


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (errors.GatedRepoError, "gated"),
        (errors.RepositoryNotFoundError, "no such model"),
        (errors.RevisionNotFoundError, "no revision 'v9'"),
    ],
)
def test_refusals_of_the_hub(monkeypatch, error, cause):
    def refuse(*_, **__):
        raise error("", response=httpx2.Response(404, request=httpx2.Request("GET", "/")))

    monkeypatch.setattr(weights, "hf_hub_download", refuse)
    with pytest.raises(EttcError, match=f"some/model.*{cause}"):
        fingerprint("some/model", "v9")


def test_offline_a_hub_id_resolves_from_the_cache(tmp_path, monkeypatch):
    commit, cached = "ab" * 20, tmp_path / "models--some--model"
    for file, text in (("refs/main", commit), (f"snapshots/{commit}/config.json", "{}")):
        (cached / file).parent.mkdir(parents=True)
        (cached / file).write_text(text)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fingerprint("some/model") == commit
    with pytest.raises(EttcError, match="not cached"):
        fingerprint("some/other")


def test_a_members_own_variables_reach_the_hub(monkeypatch):
    asked = {}

    def download(repository, file, **options):
        asked.update(options)
        return f"snapshots/abc/{file}"

    monkeypatch.setattr(weights, "hf_hub_download", download)
    env = {"HF_TOKEN": "made-up", "HF_HOME": "home", "HF_ENDPOINT": "mirror"}
    assert fingerprint("some/model", env=env) == "abc"
    assert (asked["token"], asked["cache_dir"], asked["endpoint"]) == (
        "made-up",
        "home/hub",
        "mirror",
    )


@pytest.mark.parametrize("file", ["params.json", ".gitattributes"])
def test_a_repository_without_config_json_serves_only_engines_that_read_it(tmp_path, file):
    commit, cached = "ab" * 20, tmp_path / "models--some--model"
    for name, text in (("refs/main", commit), (f"snapshots/{commit}/{file}", "{}")):
        (cached / name).parent.mkdir(parents=True)
        (cached / name).write_text(text)
    env = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert fingerprint("some/model", env=env, any_format=True) == commit
    with pytest.raises(EttcError, match="not cached"):
        fingerprint("some/model", env=env)


@pytest.mark.parametrize(
    ("changed", "counts"), [("q4.gguf", True), ("mmproj.gguf", True), ("q8.gguf", False)]
)
def test_a_gguf_file_is_known_by_itself_and_its_vision_tower(folder, changed, counts):
    for name in ("q4.gguf", "q8.gguf", "mmproj.gguf"):
        (folder / name).write_text(name)
    before = fingerprint(str(folder / "q4.gguf"), any_format=True)
    (folder / changed).write_text("other weights")
    assert (fingerprint(str(folder / "q4.gguf"), any_format=True) != before) == counts
    with pytest.raises(EttcError, match="is a file"):
        fingerprint(str(folder / "q4.gguf"))


def test_torch_is_not_imported():
    code = "import sys, ettc_lmms.model_wrappers.weights; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
