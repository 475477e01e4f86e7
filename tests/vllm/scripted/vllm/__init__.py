"""A stand-in for vLLM that shows what it was given, and fails as its prompt tells it to."""

import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from types import SimpleNamespace

SamplingParams = SimpleNamespace
ModelRegistry = SimpleNamespace(get_supported_archs=lambda: {"Known"})


@dataclass
class EngineArgs:
    gpu_memory_utilization: float
    trust_remote_code: bool
    disable_log_stats: bool


class LLM:
    def __init__(self, model, **arguments):
        if arguments.get("dtype") == "huge":
            raise MemoryError("no room for the weights")
        self.arguments, self.running = arguments, []
        self.llm_engine = self.engine_core = self
        self.vllm_config = SimpleNamespace(scheduler_config=SimpleNamespace(max_num_seqs=4))
        # Like a stuck GPU worker, this child ignores a polite request to end.
        subprocess.Popen(["/bin/sh", "-c", "trap '' TERM; exec sleep 600"])

    def _preprocess_chat_one(self, messages, **options):
        parts = messages[-1]["content"]
        text = "".join(part.get("text", "") for part in parts)
        if text == "too long":
            raise ValueError("The prompt is longer than the maximum model length of 512")
        return text, options | {"parts": [part["type"] for part in parts]}

    def get_tokenizer(self):
        return SimpleNamespace(decode="".join)

    def add_request(self, key, prompt, params):
        self.running += [(key, index, *prompt, params) for index in range(params.n)]

    def has_unfinished_requests(self):
        return bool(self.running)

    def step(self):
        key, index, prompt, options, params = self.running.pop(0)
        if prompt == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if prompt == "crash":
            raise RuntimeError("EngineCore encountered an issue")
        if prompt == "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(600)
        text = f"seed {params.seed + index}"
        if prompt == "show":
            given = {"params": vars(params), "arguments": self.arguments, "env": dict(os.environ)}
            text = json.dumps(given | options)
        reason = prompt if prompt in ("length", "abort") else "stop"
        choices = [
            SimpleNamespace(index=index, text="", token_ids=[0], finish_reason=None),
            SimpleNamespace(index=index, text=text, token_ids=[0] * 3, finish_reason=reason),
        ]
        return [SimpleNamespace(request_id=key, outputs=choices, prompt_token_ids=list(prompt))]

    def shutdown(self):
        pass
