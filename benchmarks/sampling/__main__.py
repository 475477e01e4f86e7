"""Sixteen samples a question: `--model ettc` beside the stock harness and the peers.

All contenders get the same weights, precision, threads and questions, and write the same number
of tokens, except in the `natural` workload. docs/speed.md has the method.
"""

import argparse
import multiprocessing
import shlex
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import floor
import harness
import peers
import torch
from workloads import WORKLOADS, Setup, Timing, Workload, download

from ettc_lmms.model_wrappers.engine.cpu import has_fast_bfloat16
from ettc_lmms.model_wrappers.vllm_engine.installation import installed
from ettc_lmms.sampling.settings import SAMPLES

OURS, ONE = "`--model ettc`", "`--model ettc`, one sample"


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(prog="benchmarks/sampling", description=__doc__)
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="a SmolVLM or a Qwen-VL")
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--questions", type=int, help="in place of each workload's own number")
    add("--tokens", type=int, help="in place of each workload's own number")
    add("--rounds", type=int, default=2, help="interleaved; medians are shown")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--stock-samples", type=int, default=1, help="drawn a question, and scaled to 16")
    add("--skip", nargs="+", default=[], help="contenders whose names hold one of these words")
    add("--once", nargs="*", default=["sequences", "batches"], help="the same, after round 1")
    add("--vllm-python", type=Path, default=Path(sys.executable) if installed() else None)
    add("--vllm-flags", type=shlex.split, default=[], help="more flags for vLLM's server")
    add("--gguf", type=Path, help="for llama-server: has smol.gguf and mmproj-{512,2048}.gguf")
    return parser.parse_args()


def apart(function: Callable[..., Any], setup: Setup, *arguments: Any) -> Any:
    """Call a function in a forked process. This one never starts torch's threads or a GPU."""
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, fork, torch.set_num_threads, (setup.threads,)) as pool:
        return pool.submit(function, setup, *arguments).result()


def rivals(
    options: argparse.Namespace, setup: Setup, workload: Workload, ours: Timing, vllm: Any
) -> Iterator[tuple[str, Callable[[], Timing]]]:
    """Yield the name of every other contender, and its turn."""
    yield ONE, lambda: apart(harness.ours, setup, workload, 1)
    if vllm:
        yield "vLLM", lambda: peers.time_vllm(vllm, setup, workload, ours.prompts)
    if options.gguf:
        yield "llama-server", lambda: peers.time_llama(options.gguf, setup, workload, ours.prompts)
    yield "`num_return_sequences`", lambda: apart(harness.stock, setup, workload, 1, 1, SAMPLES)
    repeats = max(options.stock_samples, 2)
    batch = min(SAMPLES, repeats * workload.questions)
    yield (
        f"stock, batches of {batch}",
        lambda: apart(harness.stock, setup, workload, repeats, batch, 1),
    )
    yield (
        "stock harness",
        lambda: apart(harness.stock, setup, workload, options.stock_samples, 1, 1),
    )


def scaled(timing: Timing, samples: int) -> Timing:
    """The stock harness shares nothing between samples, so its time is in proportion to them."""
    times = samples / timing.samples
    return timing._replace(seconds=timing.seconds * times, tokens=round(timing.tokens * times))


def show(turns: dict[str, list[Timing]], floor_seconds: float) -> None:
    """Print a Markdown table. A ratio is to our time in the same round."""
    print("| | Seconds | Ratio | Range | Tokens | Peak GiB |\n|---|---|---|---|---|---|")
    for name, own in turns.items():
        ratios = [each.seconds / ours.seconds for each, ours in zip(own, turns[OURS], strict=False)]
        seconds, _, tokens, peak = map(median, zip(*(each[:4] for each in own), strict=True))
        span = f"{min(ratios):.2f} to {max(ratios):.2f}" if len(own) > 1 else "one round"
        spread = f"{median(ratios):.2f} | {span}"
        print(f"| {name} | {seconds:.1f} | {spread} | {tokens:,.0f} | {peak / 2**30:.2f} |")
    ours = median(each.seconds for each in turns[OURS])
    print(f"| arithmetic floor | {floor_seconds:.1f} | {floor_seconds / ours:.2f} | | | |")
    if ONE in turns:
        one = median(each.seconds for each in turns[ONE])
        print(f"\n{SAMPLES} samples cost {ours / one:.2f} times as much as one.")


def main() -> None:
    """Run every contender in turn, check that they did the same work, and print the tables."""
    options = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the peers are ended too
    device = "cuda" if torch.cuda.device_count() else "cpu"
    dtype = "bfloat16" if device == "cuda" or has_fast_bfloat16() else "float32"
    setup = Setup(download(options.model), dtype, device, options.threads)
    sizes = {
        name: getattr(options, name) for name in ("questions", "tokens") if vars(options)[name]
    }
    workloads = {name: WORKLOADS[name]._replace(**sizes) for name in options.workloads}
    turns = {name: defaultdict(list) for name in workloads}
    python, rate = options.vllm_python, 0.0
    with peers.vllm(setup, python, options.vllm_flags) if python else nullcontext() as vllm:
        for again, (name, workload) in product(range(options.rounds), workloads.items()):
            rate = max(rate, apart(floor.best_rate, setup))
            turns[name][OURS].append(ours := apart(harness.ours, setup, workload, SAMPLES))
            print(f"{name}, {OURS}: {ours.seconds:.1f} s", file=sys.stderr)
            for rival, turn in rivals(options, setup, workload, ours, vllm):
                if any(word in rival for word in options.skip + options.once * again):
                    continue
                timing = scaled(turn(), ours.samples) if rival.startswith("stock") else turn()
                print(f"{name}, {rival}: {timing.seconds:.1f} s", file=sys.stderr)
                if rival != ONE and not workload.natural and timing.tokens != ours.tokens:
                    sys.exit(f"unfair: {rival} wrote {timing.tokens} tokens, not {ours.tokens}")
                turns[name][rival].append(timing)
    print(f"{options.model}, {dtype}, {device}, {setup.threads} threads, {rate / 1e9:.0f} GFLOP/s")
    for name, workload in workloads.items():
        ours = turns[name][OURS][0]
        work = apart(floor.operations, setup, workload, ours.prompts, ours.tokens)
        print(f"\n{name}: {workload}\n")
        show(turns[name], work / rate)


if __name__ == "__main__":
    main()
