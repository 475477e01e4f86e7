"""The contenders that run through `lmms-eval`. Each call needs a process of its own.

The clock runs from the first prompt to the last sample, less the loading of the model.
"""

import functools
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers
from lmms_eval.cli.dispatch import main
from lmms_eval.models.chat.lfm2_5_vl import LFM2_5_VL
from workloads import Setup, Timing, Workload, copy_checkpoint, load_processor

from ettc_lmms.model_wrappers.engine import scheduler
from ettc_lmms.model_wrappers.native import NativeBackend
from ettc_lmms.model_wrappers.native.chat import Chat


class _Record:
    def __init__(self):
        self.start = self.end = self.before = 0.0
        self.lengths, self.prompts = [], []

    def begin(self):
        self.start = self.start or time.perf_counter() - self.before

    def add(self, lengths):
        self.lengths += lengths
        self.end = time.perf_counter()


def ours(setup: Setup, workload: Workload, samples: int) -> Timing:
    """Time `--model ettc`, on an empty store."""
    record = _Record()

    @_around(Chat, "request")
    def _(original, chat, job):
        record.prompts.append(job.prompt)
        start = time.perf_counter()
        request = original(chat, job)
        record.before = time.perf_counter() - start  # the first is made before the model loads
        return request

    @_around(scheduler, "prefill")
    def _(original, *args):
        record.begin()
        return original(*args)

    @_around(NativeBackend, "draw")
    def _(original, backend, jobs):
        for drawn in original(backend, jobs):
            record.add([drawn.sample.tokens])
            yield drawn

    return _run(setup, workload, record, "ettc", "--repeats", samples)


def stock(setup: Setup, workload: Workload, repeats: int, batch: int, sequences: int) -> Timing:
    """Time a stock back end, with `num_return_sequences` added to its `generate` calls."""
    record = _Record()

    # This wrapper runs any transformers model, but would pass over questions without a picture.
    @_around(LFM2_5_VL, "_process_messages_to_lfm_format")
    def _(original, wrapper, messages):
        turns, pictures = original(wrapper, messages)
        return turns, pictures or [False]

    @_around(type(load_processor(setup, workload)), "__call__")
    def _(original, processor, images, **options):
        return original(processor, images=images if images[0][0] else None, **options)

    @_around(transformers.ProcessorMixin, "apply_chat_template")
    def _(original, *args, **options):
        record.begin()
        return original(*args, **options)

    @_around(transformers.GenerationMixin, "generate")
    def _(original, model, **options):
        outputs = original(model, **options, num_return_sequences=sequences)
        replies = outputs[:, options["input_ids"].shape[1] :]
        eos = model.generation_config.eos_token_id
        ended = torch.isin(replies, replies.new_tensor([] if eos is None else eos)).cumsum(1) > 0
        record.add((~ended).sum(1).tolist())
        return outputs[::sequences]

    return _run(setup, workload, record, "lfm2_5_vl", "--repeats", repeats, "--batch_size", batch)


def _around(owner, name):
    """Replace a function with the decorated one, which is given the original first."""

    def install(function):
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args, **options):
            return function(original, *args, **options)

        setattr(owner, name, replacement)

    return install


def _run(setup: Setup, workload: Workload, record: _Record, model: str, *flags) -> Timing:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        copy_checkpoint(setup, workload, checkpoint := Path(folder, "model"))
        os.environ["ETTC_STORE"] = f"{folder}/store"
        arguments = [
            *("--model", model, "--model_args", f"pretrained={checkpoint},dtype={setup.dtype}"),
            *("--device", setup.device, "--tasks", workload.task, "--limit", workload.questions),
            *("--gen_kwargs", f"max_new_tokens={workload.tokens}", *flags),
        ]
        sys.argv = ["lmms-eval", *map(str, arguments)]
        try:
            main()
        except SystemExit as stop:
            print(stop, flush=True)
        if not record.lengths:
            log.seek(0)
            raise RuntimeError(f"{' '.join(sys.argv)} drew nothing:\n{log.read()[-4000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return Timing(
        seconds=record.end - record.start,
        samples=len(record.lengths),
        tokens=sum(record.lengths),
        peak_bytes=torch.cuda.max_memory_allocated() or resident,
        prompts=tuple(record.prompts),
    )
