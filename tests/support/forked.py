"""Imported once by a fork server, whose children then start a run without delay."""

import os
import resource

import ettc_lmms.model_wrappers.ensemble.model
import ettc_lmms.tasks.run  # noqa: F401
from support import harness

harness.stock_index()


def run(argv, environment, limits):
    os.environ.update(environment)
    for stream in (1, 2):  # pytest's capture files would meet the limits too
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for kind, limit in limits:
        resource.setrlimit(kind, (limit, limit))
    harness.lmms_eval(*argv)
