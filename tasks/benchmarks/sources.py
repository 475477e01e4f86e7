"""A benchmark's split as a memory-mapped Arrow table, from the Hub or from a local copy."""

import mmap
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ettc_lmms.errors import EttcError

from .benchmark import Benchmark

_BATCH_ROWS = 32
_SHARD = re.compile(r"-(\d+)-of-(\d+)")


def read(benchmark: Benchmark) -> tuple[pa.Table, str]:
    """Return the columns of the split that the benchmark uses, and where they came from."""
    if benchmark.make:
        return pa.Table.from_pylist(benchmark.make()), "built in"
    if root := os.environ.get("ETTC_DATA_DIR"):
        files = _local_files(benchmark, Path(root).expanduser())
        return _from_files(benchmark, files), f"local copy ({benchmark.folder})"
    return _from_hub(benchmark), benchmark.hub


def _from_hub(benchmark: Benchmark) -> pa.Table:
    import datasets  # Takes a second to import, which local copies need not pay.

    try:
        split = datasets.load_dataset(benchmark.hub, benchmark.config, split=benchmark.split)
    except Exception as error:  # The library's errors share no base class.
        raise EttcError(
            f"{benchmark.title}: cannot load split {benchmark.split!r} of {benchmark.hub} from the "
            f"Hugging Face Hub ({type(error).__name__}: {error}). To work without the Hub, set "
            f"ETTC_DATA_DIR to a folder that holds {benchmark.folder}/{benchmark.split}.parquet."
        ) from error
    return split.data.table.select(_columns(benchmark, split.column_names, benchmark.hub))


def _local_files(benchmark: Benchmark, root: Path) -> list[Path]:
    """Find the split's files: one named after it, or those that a download of the Hub's leaves."""
    folder = root / benchmark.folder
    if not folder.is_dir():
        missing = folder if root.is_dir() else root
        raise EttcError(
            f"{benchmark.title}: ETTC_DATA_DIR is set, but there is no folder {missing}. Put the "
            f"rows in {folder / benchmark.split}.parquet, or unset it to load from the Hub."
        )
    single = f"{benchmark.split}.parquet"
    download = benchmark.hub_files or f"data/{benchmark.split}-*.parquet"
    singles, shards = list(folder.glob(single)), sorted(folder.glob(download))
    if not singles and not shards:
        raise EttcError(f"{benchmark.title}: {folder} holds neither {single} nor {download}.")
    if singles and shards:
        raise EttcError(
            f"{benchmark.title}: {folder} holds both {single} and {download}. Keep only one."
        )
    numbers = [_SHARD.search(shard.name) for shard in shards]
    found = [(int(number[1]), int(number[2])) for number in numbers if number]
    if found and found != [(index, len(shards)) for index in range(len(shards))]:
        names = ", ".join(shard.name for shard in shards)
        raise EttcError(f"{benchmark.title}: {folder} holds no one whole set of shards: {names}.")
    return singles or shards


def _from_files(benchmark: Benchmark, files: list[Path]) -> pa.Table:
    """Unpack the files into a nameless temporary one, and map that into memory.

    Nothing is kept between runs, so no run can be served another's rows.
    """
    batches = _batches(benchmark, files)
    first = next(batches, None)
    if first is None:
        raise EttcError(f"{benchmark.title}: {files[0]} has no rows.")
    try:
        with tempfile.TemporaryFile() as scratch:
            with pa.ipc.new_stream(scratch, first.schema) as writer:
                writer.write_batch(first)
                for batch in batches:
                    writer.write_batch(batch)
            scratch.flush()
            mapped = mmap.mmap(scratch.fileno(), 0, access=mmap.ACCESS_READ)
    except pa.ArrowInvalid as error:
        raise EttcError(
            f"{benchmark.title}: the shards in {files[0].parent} differ in their columns."
        ) from error
    except OSError as error:
        raise EttcError(
            f"{benchmark.title}: cannot unpack its rows into {tempfile.gettempdir()} ({error}). "
            "Set TMPDIR to a folder with room."
        ) from error
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()


def _batches(benchmark: Benchmark, files: list[Path]) -> Iterator[pa.RecordBatch]:
    """Yield a few rows at a time, never holding a whole row group."""
    for path in files:
        try:
            with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                columns = _columns(benchmark, file.schema_arrow.names, str(path))
                yield from file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise EttcError(f"{benchmark.title}: cannot read {path} as Parquet: {error}") from error


def _columns(benchmark: Benchmark, present: Sequence[str], where: str) -> list[str]:
    """Return the columns to read, after checking that the required ones are present."""
    if missing := [name for name in benchmark.required if name not in present]:
        raise EttcError(
            f"{benchmark.title}: {where} has no column {', '.join(map(repr, missing))}. "
            f"It has: {', '.join(present)}."
        )
    wanted = {*benchmark.required, *(path.partition(".")[0] for path in benchmark.categories)}
    return [name for name in present if name in wanted]
