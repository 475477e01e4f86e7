"""What a run costs beyond its models, through each back end and harness.

Models are scripted and answer at once, or tiny. Each case is run on an empty store, and again on
the full one. `vlmevalkit` and `lm_eval` need those packages. `leaderboard` needs the size of its
split, 4,241.

    python benchmarks/overhead.py [QUESTIONS ...] [--cases CASE ...]
"""

import argparse
import base64
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from functools import cache
from importlib.util import find_spec
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

TESTS = Path(__file__).resolve().parents[1] / "tests"  # has the scripted models
sys.path.append(str(TESTS))
LENGTH, SIDE = 2000, 424
"""Characters in a response, and the pixels that make a picture of 107 kB."""
OPTIONS = ["oak", "elm", "ash", "fir"]
ETTC = Path(sys.executable).with_name("ettc")
Steps = Iterator[tuple[str, list[Any]]]
"""A case's commands, each with its name. They run in a folder that the case has filled."""


@cache
def _picture() -> bytes:
    noise = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
    Image.fromarray(noise).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def _rows(count: int) -> Iterator[dict[str, Any]]:
    """Yield rows with the columns of TQA and of ScienceQA. Every picture's bytes differ."""
    for i in range(count):
        yield {
            **{"question": f"Tree {i}?", "options": OPTIONS, "choices": OPTIONS, "answer": i % 4},
            **{"hint": "", "subject": "natural science", "topic": "biology", "grade": "grade2"},
            "image": {"bytes": _picture() + str(i).encode(), "path": ""},
        }


def _harness(count: int, model: str, arguments: str, *flags: str, task: str = "tqa") -> list[Any]:
    Path(folder := task.removesuffix("_full")).mkdir()
    rows, schema = _rows(count), pa.Table.from_pylist(list(_rows(1))).schema
    with pq.ParquetWriter(f"{folder}/test.parquet", schema) as writer:
        while some := list(islice(rows, 100)):
            writer.write_table(pa.Table.from_pylist(some))
    return [
        *(Path(sys.executable).with_name("lmms-eval"), "--model", model, "--model_args", arguments),
        *("--tasks", f"ettc_{task}", "--log_samples", "--output_path", "runs", *flags),
    ]


def _members(model: str, *arguments: str) -> str:
    entries = [{"model": model, "model_args": each} for each in arguments]
    Path("members.json").write_text(json.dumps(entries))
    return "members=members.json"


def _four() -> str:
    return _members("scripted", *(f"model=m{m},revision=1,length={LENGTH}" for m in range(4)))


def _twice(command: list[Any]) -> Steps:
    yield "empty store", command
    yield "full store", command


def ensemble(count: int) -> Steps:
    """Four scripted wrappers, and then what users do with the run."""
    yield from _twice(_harness(count, "ettc", _four()))
    yield "ettc store", [ETTC, "store"]
    yield "ettc replay", [ETTC, "replay", "runs"]
    calls = "import ettc_lmms as e; votes = e.read_votes('runs'); e.score(votes); e.replay(votes)"
    yield "Python", [sys.executable, "-c", calls]


def budget(count: int) -> Steps:
    """The same four, in the exact budget's rounds."""
    yield from _twice(_harness(count, "ettc", f"{_four()},budget=exact"))


def leaderboard(count: int) -> Steps:
    """The same four, on a whole split."""
    yield "empty store", _harness(count, "ettc", _four(), task="scienceqa_full")
    yield "ettc submit", [ETTC, "submit", "runs", "--rule", "voting"]


def stock(count: int) -> Steps:
    """One scripted wrapper as `--model`, which has no store."""
    yield "run", _harness(count, "scripted", f"length={LENGTH}")


def server(count: int) -> Steps:
    """One scripted server, whose own time is not counted."""
    from support.servers import MockServer, seeded_text

    with MockServer(text=lambda seed: "So. " * (LENGTH // 4) + seeded_text(seed)) as mock:
        mock.fault = lambda _: mock.requests.clear()  # it would keep every picture
        members = _members("openai", f"{mock.model_args},revision=1")
        yield from _twice(_harness(count, "ettc", members))


def vllm(count: int) -> Steps:
    """One stand-in for vLLM's engine, in its own process. Its replies are two words."""
    Path("model").mkdir()
    Path("model/config.json").write_text('{"architectures": ["Known"]}')
    yield from _twice(_harness(count, "ettc", _members("vllm", "model=./model")))


def transformers(count: int, wrapper: str = "") -> Steps:
    """A tiny random Qwen2.5-VL, which sees 56 x 56 pixels and writes two tokens."""
    from support import checkpoints

    arguments = f"pretrained=./{checkpoints.save('qwen2_5_vl', 'model')}"
    arguments += ",min_pixels=3136,max_pixels=3136"
    arguments = _members(wrapper, f"{arguments},device_map=cpu") if wrapper else arguments
    flags = "--gen_kwargs", "max_new_tokens=2", "--device", "cpu"
    yield from _twice(_harness(count, "ettc", arguments, *flags))


def wrapper(count: int) -> Steps:
    """The same model behind its stock wrapper, on the fast path."""
    return transformers(count, "qwen2_5_vl")


def vlmevalkit(count: int) -> Steps:
    """Four scripted wrappers, as a model in VLMEvalKit's `run.py`."""
    with Path("Trees.tsv").open("w", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(["index", "question", "image", "answer", *"ABCD"])
        for i, row in enumerate(_rows(count)):
            picture = base64.b64encode(row["image"]["bytes"]).decode()
            table.writerow([i, row["question"], picture, "ABCD"[row["answer"]], *OPTIONS])
    model = {"class": "ETTC", "members": _four().removeprefix("members=")}
    data = {"class": "CustomMCQDataset", "dataset": "Trees"}
    Path("kit.json").write_text(json.dumps({"model": {"Four": model}, "data": {"Trees": data}}))
    runner = Path(find_spec("vlmeval").origin).parents[1] / "run.py"
    yield from _twice([sys.executable, runner, "--config", "kit.json", "--mode", "infer"])


def lm_eval(count: int) -> Steps:
    """Our filters in lm-eval, on the one-word replies of its `dummy` model."""
    rows = [{"q": row["question"], "choices": OPTIONS, "gold": "A"} for row in _rows(count)]
    Path("rows.json").write_text(json.dumps(rows))
    steps = [{"function": name, "options": "choices"} for name in ("ettc_extract", "ettc_voting")]
    task = {
        **{"task": "trees", "dataset_path": "json", "test_split": "test", "repeats": 16},
        **{"doc_to_text": "q", "doc_to_target": "gold", "metric_list": [{"metric": "exact_match"}]},
        "dataset_kwargs": {"data_files": {"test": "rows.json"}},
        "filter_list": [{"name": "vote", "filter": steps}],
    }
    Path("trees.yaml").write_text(json.dumps(task))
    flags = "--model", "dummy", "--tasks", "trees.yaml", "--log_samples", "--output_path", "runs"
    yield "run", [sys.executable, "-m", "lm_eval", "run", *flags]
    yield "ettc score", [ETTC, "score", "runs"]


USUAL = (ensemble, budget, stock, server, vllm, transformers, wrapper)
CASES = {case.__name__: case for case in (*USUAL, leaderboard, vlmevalkit, lm_eval)}


def measure(command: list[Any]) -> str:
    """Return a command's wall time, processor time and peak memory."""
    places = dict.fromkeys(("ETTC_DATA_DIR", "LMUData", "HF_DATASETS_CACHE"), str(Path.cwd()))
    scripted = os.pathsep.join(map(str, (TESTS, TESTS / "vllm" / "scripted")))
    env = os.environ | places | {"ETTC_STORE": "store", "PYTHONPATH": scripted}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(log.read()[-2000:])
    cpu = usage.ru_utime + usage.ru_stime
    return f"{wall:.1f} s, {cpu:.1f} s of processor, {usage.ru_maxrss / 2**20:.2f} GiB"


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("questions", type=int, nargs="*", default=[3285])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[c.__name__ for c in USUAL])
    args = parser.parse_args()
    for count, case in product(args.questions, args.cases):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for step, command in CASES[case](count):
                print(f"{count:,} questions, {case}, {step}: {measure(command)}", flush=True)


if __name__ == "__main__":
    main()
