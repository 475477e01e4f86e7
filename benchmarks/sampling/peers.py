"""vLLM's server and llama-server, asked for `n=16`. Each is stopped outside its own turns."""

import ctypes.util
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from workloads import Setup, Timing, Workload, load_processor, picture_size

from ettc_lmms.model_wrappers.messages import chat_messages
from ettc_lmms.sampling.jobs import Prompt
from ettc_lmms.sampling.settings import SAMPLES, Settings

_NAME = "benchmark"
_CONTEXT = 8192


class Server:
    """A running OpenAI-compatible server."""

    def __init__(self, process: subprocess.Popen, client: httpx.Client, setup: Setup) -> None:
        self._process, self._client, self._setup = process, client, setup

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Let it run for the length of a `with` block."""
        os.killpg(self._process.pid, signal.SIGCONT)
        try:
            yield
        finally:
            os.killpg(self._process.pid, signal.SIGSTOP)

    def post(self, path: str, body: Any = None) -> httpx.Response:
        """Send a request that must succeed."""
        if (reply := self._client.post(path, json=body)).is_error:
            sys.exit(f"{self._process.args[0]}: {reply.text}")
        return reply

    def time(self, workload: Workload, prompts: Sequence[Prompt], at_once: int, **own) -> Timing:
        """Draw all samples of the prompts, with `at_once` requests in flight."""
        settings = Settings()
        common = {
            "model": _NAME,
            "n": SAMPLES,
            "temperature": settings.temperature,
            "top_k": settings.top_k,
            "top_p": settings.top_p,
            "min_p": 0,
            "max_tokens": workload.tokens,
            "ignore_eos": not workload.natural,
            **own,
        }
        bodies = [common | {"messages": chat_messages(prompt, _NAME)} for prompt in prompts]
        parent, peak, start = psutil.Process(self._process.pid), 0, time.perf_counter()
        family = [parent, *parent.children(recursive=True)]
        with ThreadPoolExecutor(at_once) as pool:
            asked = [pool.submit(self.post, "/v1/chat/completions", body) for body in bodies]
            while wait(asked, 0.5).not_done:
                peak = max(peak, sum(process.memory_info().rss for process in family))
        seconds = time.perf_counter() - start
        tokenizer = load_processor(self._setup, workload).tokenizer
        lengths = [  # llama-server's `usage` counts one choice only
            workload.tokens
            if choice["finish_reason"] == "length"
            else len(tokenizer.tokenize(choice["message"]["content"]))
            for reply in asked
            for choice in reply.result().json()["choices"]
        ]
        on_cpu = self._setup.device == "cpu"
        return Timing(seconds, len(lengths), sum(lengths), peak if on_cpu else float("nan"))


@contextmanager
def vllm(setup: Setup, python: Path, flags: Sequence[str]) -> Iterator[Server]:
    """Start vLLM, with the allocator, OpenMP runtime and thread binding that its docs advise."""
    env = {"VLLM_SERVER_DEV_MODE": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1"}
    own = ["--gpu-memory-utilization", "0.5"]  # it stays loaded during the others' turns
    if setup.device == "cpu":
        cores = sorted(os.sched_getaffinity(0))[: setup.threads]
        libraries = ctypes.util.find_library("tcmalloc_minimal"), *_openmp(python)
        own = ["--block-size", "32"]  # only whole blocks of a prompt are shared
        env |= {
            "GLOO_SOCKET_IFNAME": "lo",
            "LD_PRELOAD": ":".join(map(str, filter(None, libraries))),
            "VLLM_CPU_KVCACHE_SPACE": "2",
            "VLLM_CPU_OMP_THREADS_BIND": ",".join(map(str, cores)),
        }
    command = [
        *(python, "-m", "vllm.entrypoints.launchers.api_server.entry", "--model", setup.model),
        *("--served-model-name", _NAME, "--dtype", setup.dtype, "--max-model-len", _CONTEXT),
        *("--max-num-seqs", 256, "--limit-mm-per-prompt", '{"image": 1, "video": 0}'),
        *("--skip-mm-profiling", "--trust-request-mm-kwargs", *own, *flags),
    ]
    with _serve(command, env, setup) as server:
        yield server


def time_vllm(
    server: Server, setup: Setup, workload: Workload, prompts: Sequence[Prompt]
) -> Timing:
    """Time vLLM once it is warm, and has forgotten every prompt and picture."""
    size = picture_size(load_processor(setup, workload), workload.side)
    with server.awake():
        warming = workload._replace(tokens=3)
        server.time(warming, [Prompt(("Count to ten.",))], 1)
        for cache in ("prefix", "mm", "encoder"):
            server.post(f"/reset_{cache}_cache")
        return server.time(workload, prompts, len(prompts), mm_processor_kwargs={"size": size})


def time_llama(gguf: Path, setup: Setup, workload: Workload, prompts: Sequence[Prompt]) -> Timing:
    """Time a new llama-server, with slots for two questions."""
    slots = 2 * SAMPLES
    command = [
        *("llama-server", "-m", gguf / "smol.gguf", "--alias", _NAME, "-t", setup.threads),
        *("--mmproj", gguf / f"mmproj-{workload.side}.gguf", "--cache-ram", 0),
        *("-np", slots, "-c", slots * (512 if workload.side <= 512 else 1536)),
    ]
    with _serve(command, {}, setup) as server, server.awake():
        return server.time(workload, prompts, 2)


def _openmp(python: Path) -> list[Path]:
    return list(python.absolute().parents[1].glob("lib/libiomp5.so"))


@contextmanager
def _serve(command: list[Any], env: dict[str, str], setup: Setup) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
    with client, tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*map(str, command), "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | env,
            stdout=log,
            stderr=log,
            process_group=0,
        )
        try:
            while not _healthy(client):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"{log.read()[-4000:]}\n{command[0]} did not start")
                time.sleep(0.5)
            os.killpg(process.pid, signal.SIGSTOP)
            yield Server(process, client, setup)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _healthy(client: httpx.Client) -> bool:
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False
