"""Sixteen samples a question through `lmms-eval`: the stock harness beside `--model ettc`.

All contenders get the same weights, precision, threads and questions. They read a temporary copy
of the checkpoint that has no end-of-sequence token, so each writes exactly the same number of
tokens. The questions are `ettc_demo`'s, or TQA's if ETTC_DATA_DIR is set.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
import transformers
from huggingface_hub import snapshot_download

from ettc_lmms.sampling.settings import SAMPLES

PROBE = Path(__file__).with_name("sampling_probe.py")
STOCK_MODEL = "lfm2_5_vl"  # the stock back end that runs SmolVLM; it always uses bfloat16
OURS = "--model ettc"


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    task = "ettc_tqa" if os.environ.get("ETTC_DATA_DIR") else "ettc_demo"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="a SmolVLM on the Hub")
    add("--task", default=task, help="a task with one picture a question")
    add("--questions", type=int, default=2)
    add("--tokens", type=int, default=64, help="new tokens a sample")
    add("--natural", action="store_true", help="let replies end by themselves, up to --tokens")
    add("--image-side", type=int, default=512, help="512 is one tile; 2048 is up to 17")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--batch-sizes", type=int, nargs="*", default=[1, 16], help="for the stock harness")
    add("--rounds", type=int, default=1, help="interleaved; medians are shown")
    return parser.parse_args()


def copy_checkpoint(options: argparse.Namespace, folder: Path) -> None:
    """Link to the weights, and write the image size and the missing eos into their configs."""
    source = snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    processor = transformers.AutoProcessor.from_pretrained(source)
    generation = transformers.GenerationConfig.from_pretrained(source)
    processor.image_processor.size.longest_edge = options.image_side
    if not options.natural:
        generation.eos_token_id = processor.tokenizer.eos_token = None
        generation._from_model_config = False
    processor.save_pretrained(folder)
    generation.save_pretrained(folder)
    for file in Path(source).iterdir():
        if file.name == "config.json" or ".safetensors" in file.name:
            (folder / file.name).symlink_to(file)


def contenders(options: argparse.Namespace, checkpoint: Path) -> dict[str, list[str]]:
    """Return each contender's arguments for the probe."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    common = [
        *("--model_args", f"pretrained={checkpoint},dtype=bfloat16", "--device", device),
        *("--tasks", options.task, "--limit", str(options.questions)),
        *("--gen_kwargs", f"max_new_tokens={options.tokens}"),
    ]
    stock = ["--model", STOCK_MODEL, *common]
    return {
        OURS: ["1", "--model", "ettc", *common],
        f"num_return_sequences={SAMPLES}": [str(SAMPLES), *stock, "--repeats", "1"],
        **{
            f"stock, batch size {size}": ["1", *stock, "--batch_size", str(size)]
            for size in options.batch_sizes
        },
    }


def measure(arguments: list[str], threads: int) -> dict[str, float]:
    """Run one contender in a new process, on an empty sample store."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        settings = {"ETTC_STORE": f"{scratch}/store", "OMP_NUM_THREADS": str(threads)}
        start = time.perf_counter()
        run = subprocess.run(
            [sys.executable, PROBE, report, *arguments],
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        whole = time.perf_counter() - start
        if run.returncode or not report.exists():
            sys.exit(f"{run.stdout}{run.stderr}\nfailed: {' '.join(arguments[1:])}")
        return {**json.loads(report.read_text()), "whole": whole}


def show(runs: dict[str, list[dict[str, float]]]) -> None:
    """Print a Markdown table. Ratios are to our time in the same round."""

    def with_ratio(name: str, key: str) -> str:
        ratios = [run[key] / ours[key] for run, ours in zip(runs[name], runs[OURS], strict=True)]
        spread = f", {min(ratios):.1f} to {max(ratios):.1f}" if len(ratios) > 1 else ""
        return f"{median(run[key] for run in runs[name]):.1f} s ({median(ratios):.1f}x{spread})"

    print("| | generating | whole command | tokens | peak memory |\n|---|---|---|---|---|")
    for name, own in runs.items():
        tokens, peak = (median(run[key] for run in own) for key in ("tokens", "peak_gib"))
        times = f"{with_ratio(name, 'generating')} | {with_ratio(name, 'whole')}"
        print(f"| {name} | {times} | {tokens:,.0f} | {peak:.1f} GiB |")


def main() -> None:
    """Run every contender in turn, check that they did the same work, and print the table."""
    options = parse_arguments()
    print(", ".join(f"{name} {value}" for name, value in vars(options).items()), flush=True)
    runs: dict[str, list[dict[str, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        copy_checkpoint(options, Path(folder))
        for _ in range(options.rounds):
            for name, arguments in contenders(options, Path(folder)).items():
                runs.setdefault(name, []).append(run := measure(arguments, options.threads))
                load = os.getloadavg()[0]
                print(f"{name}: {run['generating']:.1f} s, load average {load:.1f}", flush=True)
    show(runs)
    for key in ("samples",) if options.natural else ("samples", "tokens"):
        if len({run[key] for own in runs.values() for run in own}) > 1:
            sys.exit(f"not a fair comparison: the contenders drew different numbers of {key}")


if __name__ == "__main__":
    main()
