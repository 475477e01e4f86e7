"""What fixes a checkpoint, found without loading it."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from huggingface_hub import errors, hf_hub_download
from platformdirs import user_cache_path

from ettc_lmms.errors import EttcError

_SUFFIXES = {".bin", ".gguf", ".jinja", ".json", ".model", ".py", ".safetensors", ".tiktoken"}
_VOCABULARIES = {"merges.txt", "vocab.txt"}
_TRAINING_LEFTOVERS = ("*results.json", "optimizer*", "scheduler*", "trainer_*", "training_*")
_SETTLED_SECONDS = 2
"""A file changed more recently could change again without its times showing it."""


def fingerprint(pretrained: str, revision: str | None = None) -> str:
    """Return a Hub model's commit hash, or a hash of the content of a folder's model files."""
    folder = Path(pretrained).expanduser()
    if folder.is_dir():
        return _hash_folder(folder)
    if folder.exists():
        raise EttcError(f"{pretrained} is a file; a model is a folder or a Hub id")
    try:
        return Path(hf_hub_download(pretrained, "config.json", revision=revision)).parent.name
    except errors.HFValidationError:
        cause = "there is no such folder"
    except errors.GatedRepoError:
        cause = "it is gated; accept its licence on the Hub, then run `hf auth login`"
    except errors.RepositoryNotFoundError:
        cause = "there is no such folder, and no such model on the Hub (or it is private)"
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {revision!r}"
    except errors.RemoteEntryNotFoundError:
        cause = "there is no such folder, and the Hub has no config.json under that name"
    except OSError as error:
        cause = f"it is no folder, is not cached, and the Hub did not serve it ({error})"
    raise EttcError(f"cannot use the model {pretrained}: {cause}")


def _hash_folder(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise EttcError(f"the folder {folder} holds no config.json, so it is not a whole model")
    files = sorted(
        file
        for file in (*folder.iterdir(), *folder.glob("additional_chat_templates/*"))
        if (file.suffix in _SUFFIXES or file.name in _VOCABULARIES)
        and not any(map(file.match, (".*", *_TRAINING_LEFTOVERS)))
    )
    try:
        with ThreadPoolExecutor(8) as pool:
            hashes = list(pool.map(_hash_file, files))
    except OSError as error:
        raise EttcError(f"cannot read the model in {folder}: {error}") from None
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
