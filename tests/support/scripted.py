"""A harness wrapper with known answers and faults. It logs to the file that CALLS names."""

import os
import random
import time
from collections import Counter

from lmms_eval.api.instance import GenerationResult, TokenCounts
from lmms_eval.api.model import lmms

FILLER = "The picture shows a tree with lobed leaves, so let us look at it step by step. "


def log(line):
    if path := os.environ.get("CALLS"):
        with open(path, "a") as file:  # noqa: PTH123
            file.write(f"{line}\n")


class Simple(lmms):
    """With `says=A|B` it gives those replies in turn. Otherwise its text depends on its seed only.

    `revision` pins it, so that the store keeps its samples.
    """

    def __init__(self, model="m", says="", length=0, delay=0, fail=0, revision=None, **placement):
        super().__init__()
        self.name, self.length, self.delay, self.fail = model, length, delay, fail
        self.says = str(says).split("|") if says else None
        self.turns = Counter()
        log(f"load {model}")

    def unpack(self, request):
        text, gen_kwargs, doc_to_visual, doc_id, task, split = request.args
        return text, gen_kwargs, lambda: doc_to_visual(self.task_dict[task][split][doc_id])

    def generate_until(self, requests):
        return [self.reply(*self.unpack(request)) for request in requests]

    def reply(self, prompt, gen_kwargs, pictures):
        if self.delay:
            time.sleep(self.delay)
        self.turns["all"] += 1
        if self.fail and (self.turns["all"] % self.fail == 0):
            return "[LMMS_EVAL_REQUEST_FAILED after 5 retries] Connection error."
        if gen_kwargs.pop("until") != []:
            raise ValueError("a chain of thought would be cut short")
        log(f"sample {self.name}")
        if self.says:
            text = self.says[self.turns[prompt] % len(self.says)]
            self.turns[prompt] += 1
            if "{" in text:
                text = text.format(sizes=[each.size for each in pictures()], **gen_kwargs)
        elif os.environ.get("GREEDY"):
            text = f"{FILLER * 2}\nAnswer: B"
        else:
            thought = (FILLER * (1 + self.length // len(FILLER)))[: self.length]
            text = f"{random.getrandbits(64):x} {thought}\nAnswer: {random.choice('AABCD')}"
        return GenerationResult(text, TokenCounts(output_tokens=len(text.split())))

    def loglikelihood(self, requests):
        raise NotImplementedError

    def generate_until_multi_round(self, requests):
        raise NotImplementedError


class Chat(Simple):
    is_simple = False

    def unpack(self, request):
        text, doc_to_messages, gen_kwargs, doc_id, task, split = request.args

        def pictures():
            content = doc_to_messages(self.task_dict[task][split][doc_id])[-1]["content"]
            return [item["url"] for item in content if item["type"] == "image"]

        return text, gen_kwargs, pictures
