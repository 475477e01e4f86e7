"""What fixes a checkpoint, found without loading it."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download
from platformdirs import user_cache_path

from ettc_lmms.errors import EttcError

_SUFFIXES = {".bin", ".gguf", ".jinja", ".json", ".model", ".py", ".safetensors", ".tiktoken"}
_VOCABULARIES = {"merges.txt", "vocab.txt"}
_TRAINING_LEFTOVERS = ("*results.json", "optimizer*", "scheduler*", "trainer_*", "training_*")
_HUB_FILES = ("config.json", "params.json", ".gitattributes")
"""A small file of transformers' format, one of Mistral's, and one that any repository has."""
_SETTLED_SECONDS = 2
"""A file changed more recently could change again without its times showing it."""


def fingerprint(
    pretrained: str,
    revision: str | None = None,
    *,
    env: Mapping[str, str] = {},
    any_format: bool = False,
) -> str:
    """Return a Hub model's commit hash, or a hash of the content of a local model's files.

    Args:
        pretrained: A Hub id or a path.
        revision: The branch, tag or commit on the Hub.
        env: The `HF_*` variables under which it will load, where they are not this process's.
        any_format: Also accept GGUF and Mistral's format, which have no config.json.
    """
    path = Path(pretrained).expanduser()
    if path.is_dir():
        marks = ("config.json", "params.json", "*.gguf") if any_format else ("config.json",)
        if not any(file.is_file() for mark in marks for file in path.glob(mark)):
            raise EttcError(f"the folder {path} holds no config.json, so it is not a whole model")
        return _hash_files([*path.iterdir(), *path.glob("additional_chat_templates/*")], path)
    if not path.exists():
        return hub_commit(pretrained, _HUB_FILES if any_format else _HUB_FILES[:1], revision, env)
    if not (any_format and path.suffix == ".gguf"):
        raise EttcError(f"{pretrained} is a file; a model is a folder or a Hub id")
    # Engines also read the vision tower and the settings beside it, but no other model's file.
    beside = (*path.parent.glob("*mmproj*.gguf"), *path.parent.glob("*config.json"))
    return _hash_files({path, *beside}, path)


def hub_commit(
    repository: str, files: Sequence[str], revision: str | None = None, env: Mapping[str, str] = {}
) -> str:
    """Return the commit that holds one of these small files. Offline, the cache answers."""
    options = {"revision": revision, **_hub_options(env)}
    try:
        for file in files[:-1]:
            with suppress(errors.EntryNotFoundError):
                return Path(hf_hub_download(repository, file, **options)).parent.name
        return Path(hf_hub_download(repository, files[-1], **options)).parent.name
    except errors.HFValidationError:
        cause = "there is no such folder"
    except errors.GatedRepoError:
        cause = "it is gated; accept its licence on the Hub, then run `hf auth login`"
    except errors.RepositoryNotFoundError:
        cause = "there is no such folder, and no such model on the Hub (or it is private)"
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {revision!r}"
    except errors.RemoteEntryNotFoundError:
        cause = f"there is no such folder, and the Hub has no {files[0]} under that name"
    except OSError as error:
        cause = f"it is no folder, is not cached, and the Hub did not serve it ({error})"
    raise EttcError(f"cannot use the model {repository}: {cause}")


def _hub_options(env: Mapping[str, str]) -> dict[str, Any]:
    """Spell variables as arguments: the library reads most of them only as it is imported."""
    home = env.get("HF_HOME") and f"{env['HF_HOME']}/hub"
    return {
        "token": env.get("HF_TOKEN") or None,
        "endpoint": env.get("HF_ENDPOINT") or None,
        "cache_dir": env.get("HF_HUB_CACHE") or env.get("HUGGINGFACE_HUB_CACHE") or home or None,
        "local_files_only": env.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "true", "yes"),
    }


def _hash_files(candidates: Iterable[Path], model: Path) -> str:
    files = sorted(
        file
        for file in candidates
        if file == model
        or (
            (file.suffix in _SUFFIXES or file.name in _VOCABULARIES)
            and not any(map(file.match, (".*", *_TRAINING_LEFTOVERS)))
        )
    )
    try:
        with ThreadPoolExecutor(8) as pool:
            hashes = list(pool.map(_hash_file, files))
    except OSError as error:
        raise EttcError(f"cannot read the model {model}: {error}") from None
    return _hash([(file.name, value) for file, value in zip(files, hashes, strict=True)])


def _hash_file(file: Path) -> str:
    """Hash a file's content, remembering the result for as long as the file stays untouched."""
    stat = file.stat()
    key = _hash((str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    memo = user_cache_path("ettc-lmms") / "file-hashes" / key
    with suppress(OSError, ValueError):
        if len(value := memo.read_text()) == len(key):  # shorter while another job writes it
            return value
    settled = time.time() - stat.st_ctime > _SETTLED_SECONDS
    with file.open("rb") as stream:
        value = hashlib.file_digest(stream, "sha256").hexdigest()
    if settled:
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(value)
    return value


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
