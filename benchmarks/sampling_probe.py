"""Run `lmms-eval`, and record how long it generated and how many tokens. For `sampling.py`.

Usage: sampling_probe.py REPORT SEQUENCES HARNESS_ARGUMENTS...

The clock starts once the model is loaded and the first prompt is begun, and stops at the last
sample. With SEQUENCES above 1, each `generate` call gets it as `num_return_sequences`, and the
harness sees the first of them.
"""

import functools
import json
import resource
import sys
import time
from pathlib import Path

import torch
import transformers
from lmms_eval.cli.dispatch import main

from ettc_lmms.model_wrappers.native import NativeBackend

report, sequences = Path(sys.argv.pop(1)), int(sys.argv.pop(1))
moments: dict[str, float] = {}
lengths: list[int] = []


def around(owner, name):
    """Replace a method with the decorated function, which is given the original first."""

    def install(function):
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args, **kwargs):
            return function(original, *args, **kwargs)

        setattr(owner, name, replacement)

    return install


@around(transformers.AutoModelForImageTextToText, "from_pretrained")
def _load(original, *args, **kwargs):
    model = original(*args, **kwargs)
    moments["loaded"] = time.perf_counter()
    return model


@around(transformers.ProcessorMixin, "apply_chat_template")
def _prompt(original, *args, **kwargs):
    moments.setdefault("prompted", time.perf_counter())
    return original(*args, **kwargs)


@around(transformers.GenerationMixin, "generate")
def _generate(original, model, **kwargs):
    if "custom_generate" in kwargs or "logits_processor" in kwargs:  # the engine's own calls
        return original(model, **kwargs)
    outputs = original(model, **kwargs, num_return_sequences=sequences)
    replies = outputs[:, kwargs["input_ids"].shape[1] :]
    eos = model.generation_config.eos_token_id
    ended = torch.isin(replies, replies.new_tensor([] if eos is None else eos)).cumsum(1) > 0
    lengths.extend((~ended).sum(1).tolist())
    moments["done"] = time.perf_counter()
    return outputs[::sequences]


@around(NativeBackend, "draw")
def _draw(original, backend, jobs):
    for drawn in original(backend, jobs):
        lengths.append(drawn.sample.tokens)
        moments["done"] = time.perf_counter()
        yield drawn


main()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
    1 if sys.platform == "darwin" else 1024
)
measured = {
    "generating": moments["done"] - max(moments["loaded"], moments["prompted"]),
    "samples": len(lengths),
    "tokens": sum(lengths),
    "peak_gib": (torch.cuda.max_memory_allocated() or peak) / 2**30,
}
report.write_text(json.dumps(measured))
