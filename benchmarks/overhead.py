"""What a run costs beyond its models: `lmms-eval` on four scripted members that answer at once.

Each size is run twice, first on an empty store and then on the full one.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

TESTS = Path(__file__).resolve().parents[1] / "tests"  # which registers the scripted model
MEMBERS = 4


def write_questions(path: Path, count: int, side: int) -> None:
    """Write rows in TQA's layout. Every picture's bytes differ."""
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "JPEG")

    def row(i: int) -> dict[str, object]:
        image = {"bytes": file.getvalue() + str(i).encode(), "path": ""}
        options = ["oak", "elm", "ash", "fir"]
        return {"question": f"Tree {i}?", "options": options, "answer": i % 4, "image": image}

    path.parent.mkdir(parents=True)
    with pq.ParquetWriter(path, pa.Table.from_pylist([row(0)]).schema) as writer:
        for start in range(0, count, 100):
            rows = map(row, range(start, min(start + 100, count)))
            writer.write_table(pa.Table.from_pylist(list(rows)))


def run(folder: Path, length: int) -> str:
    """Return one run's wall time, processor time and peak memory."""
    config = folder / "members.yaml"
    entry = "- {{model: scripted, model_args: 'model=m{},revision=1,length={}'}}\n"
    config.write_text("".join(entry.format(m, length) for m in range(MEMBERS)))
    command = [Path(sys.executable).with_name("lmms-eval"), "--model", "ettc", "--log_samples"]
    command += ["--model_args", f"members={config}", "--tasks", "ettc_tqa"]
    places = {"PYTHONPATH": TESTS, "ETTC_DATA_DIR": folder, "ETTC_STORE": folder / "store"}
    env = os.environ | {name: str(path) for name, path in places.items()}
    with tempfile.TemporaryDirectory(dir=folder) as output, (folder / "log").open("w") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [*command, "--output_path", output], env=env, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    if status:
        sys.exit((folder / "log").read_text()[-2000:])
    cpu = usage.ru_utime + usage.ru_stime
    return f"{wall:.0f} s, {cpu:.0f} s of processor, {usage.ru_maxrss / 2**20:.2f} GiB"


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=int, nargs="*", default=[3285])
    parser.add_argument("--length", type=int, default=2000, help="characters in a response")
    parser.add_argument("--side", type=int, default=424, help="of a picture; 424 gives 107 kB")
    args = parser.parse_args()
    for count in args.questions:
        with tempfile.TemporaryDirectory() as name:
            write_questions(Path(name, "tqa", "test.parquet"), count, args.side)
            for store in ("empty", "full"):
                print(
                    f"{count:,} questions, {store} store:", run(Path(name), args.length), flush=True
                )


if __name__ == "__main__":
    main()
