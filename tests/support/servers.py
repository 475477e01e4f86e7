"""OpenAI-compatible servers on free loopback ports: a scripted one, and three real ones."""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from huggingface_hub import snapshot_download
from PIL import Image, ImageDraw
from pyarrow import parquet

from ettc_lmms.model_wrappers.vllm_engine.installation import installed
from ettc_lmms.sampling.jobs import Job, Prompt
from ettc_lmms.sampling.settings import Settings

SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"
VLLM_ENV = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
    "HF_HUB_OFFLINE": "1",
}
"""Lets vLLM run on a small CPU machine, and talk to no other."""


def seeded_text(seed):
    """The scripted server's response: a function of the seed alone."""
    return f"Sample {seed}. The answer is ({'ABAC'[seed * 2654435761 % 2**32 >> 30]})."


def error(status, message, headers=None):
    """A response for `MockServer.fault` to return."""
    return status, {"error": {"message": message}}, headers or {}


class MockServer:
    """A scripted server, started by `with`. Attributes may be changed while it runs.

    Attributes:
        text: Gives a choice's text from its seed. Choice i of a request has the seed `seed + i`.
        fault: Given a request's body, returns None to answer as usual, `(status, body, headers)`,
            or "drop" to hang up. It may also block.
        most_choices: Gives no more choices than this, whatever `n` says.
        delay: Seconds that each answer takes.
        requests: The body of each request for samples; `probes` holds those of `check()`.
        served: The seed of each choice generated.
        peak: The most requests that were open at once.
    """

    def __init__(self, *, text=seeded_text, fault=None, most_choices=None, delay=0.0, key=None):
        self.text, self.fault, self.most_choices = text, fault, most_choices
        self.delay, self.key = delay, key
        self.requests, self.probes, self.served, self.seen = [], [], [], []
        self.port = self.peak = self._open = 0
        self._lock = threading.Lock()
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def model_args(self):
        """As a harness config spells them."""
        return f"model=mock,base_url={self.url},api_key={self.key or 'EMPTY'},httpx_trust_env=false"

    def start(self):
        """Start, on the same port as before if it has run already."""
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.mock, self._server.connections = self, set()
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self):
        """Go away as a killed server does, cutting open connections."""
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()
            for connection in list(server.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def respond(self, path, headers, body):
        probe = body.get("max_tokens") == 1 and "seed" not in body
        with self._lock:
            (self.probes if probe else self.requests).append(body)
            self.seen.append((path, headers))
            self._open += 1
            self.peak = max(self.peak, self._open)
        try:
            if self.key and headers.get("Authorization") != f"Bearer {self.key}":
                return error(401, f"Incorrect API key: {headers.get('Authorization')}")
            return (self.fault and self.fault(body)) or self._complete(body, probe)
        finally:
            with self._lock:
                self._open -= 1

    def _complete(self, body, probe):
        time.sleep(self.delay)
        count = min(body.get("n", 1), self.most_choices or sys.maxsize)
        first = body.get("seed", len(self.served))
        seeds = range(first, first + count)
        if not probe:
            self.served.extend(seeds)
        choices = [
            {"index": i, "message": {"content": self.text(seed)}, "finish_reason": "stop"}
            for i, seed in enumerate(seeds)
        ]
        return 200, {"choices": choices, "usage": {"completion_tokens": 7 * count}}, {}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # clients get killed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        data = self.rfile.read(size)
        whole = len(data) == size
        response = whole and self.server.mock.respond(self.path, self.headers, json.loads(data))
        if response in (False, "drop"):
            self.close_connection = True
            return
        status, body, headers = response
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def picture_job(numbers=range(16), seed=1000, question=None, **settings):
    """A question about a red disc."""
    image = Image.new("RGB", (96, 96), "white")
    ImageDraw.Draw(image).ellipse((12, 12, 84, 84), fill="red")
    image.save(file := io.BytesIO(), "PNG")
    prompt = Prompt((file.getvalue(), question or "Describe the shape and its colour."))
    return Job(f"question {seed}", prompt, Settings(**settings), seed, tuple(numbers))


def tqa_job(shared):
    """The first TQA question in the shared data, asked so that the model writes a sentence."""
    (file,) = (shared / "benchmarks" / "tqa").rglob("*.parquet")
    row = parquet.read_table(file).to_pylist()[0]
    text = f"A pupil asks: {row['question']}\nWrite the pupil a long description of this diagram."
    prompt = Prompt((row["image"]["bytes"], text))
    return Job("TQA's first question", prompt, Settings(max_new_tokens=16), 0, tuple(range(16)))


def small_smol(folder):
    """Lay out SmolVLM with one tile an image, which keeps a CPU quick."""
    source = Path(snapshot_download(SMOL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))
    folder = Path(folder, "smol")
    folder.mkdir()
    for file in source.iterdir():
        if file.name == "preprocessor_config.json":
            config = json.loads(file.read_text()) | {"size": {"longest_edge": 512}}
            (folder / file.name).write_text(json.dumps(config))
        elif file.is_file():
            (folder / file.name).symlink_to(file)
    return folder


class RealServer(NamedTuple):
    model: str
    url: str

    @property
    def model_args(self):
        return f"model={self.model},base_url={self.url},api_key=EMPTY,httpx_trust_env=false"


def transformers_server(model):
    """`transformers serve` on a model's folder."""
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    return _serve([*command, "--device", "cpu", "--dtype", "float32"], model)


def vllm_server(model):
    """vLLM's server on a model's folder. Skips without vLLM."""
    if not installed():
        pytest.skip("vLLM is not installed")
    command = [sys.executable, "-m", "vllm.entrypoints.launchers.api_server.entry"]
    options = ["--max-model-len", "2048", "--max-num-seqs", "16", "--enforce-eager"]
    limit = ["--limit-mm-per-prompt", '{"image": 1}', "--dtype", "float32"]
    return _serve([*command, "--model", model, *options, *limit], model)


def llama_server(slots=4):
    """llama-server on the smol.gguf and mmproj.gguf in ETTC_TEST_GGUF_DIR. Skips without them."""
    folder = os.environ.get("ETTC_TEST_GGUF_DIR")
    if not (folder and shutil.which("llama-server")):
        pytest.skip("needs llama-server on PATH, and ETTC_TEST_GGUF_DIR")
    files = ["-m", Path(folder, "smol.gguf"), "--mmproj", Path(folder, "mmproj.gguf")]
    options = ["-np", slots, "-c", 1024 * slots, "-t", 2, "-fa", "off", "--cache-ram", 0]
    return _serve(["llama-server", *files, "--alias", "smol", *options], "smol")


@contextmanager
def _serve(command, model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*map(str, command), "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | VLLM_ENV,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + 280
            while not _healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(f"the server did not start:\n{log.read()[-4000:]}")
                time.sleep(0.2)
            yield RealServer(str(model), f"http://127.0.0.1:{port}/v1")
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _healthy(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def still_running(processes, wait=0.0):
    """Return those of some `psutil` processes that have not ended within `wait` seconds."""

    def running(process):
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + wait
    while (left := list(filter(running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left
