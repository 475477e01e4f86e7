"""Runs that are killed, starved of disk or run twice at once end like an unbroken one."""

import multiprocessing
import os
import random
import resource
import sys
import time
from unittest.mock import patch

import pytest

from support import forked
from support.harness import TESTS, Output, spawn

QUESTIONS = 7
SAMPLES = QUESTIONS * 2 * 16


@pytest.fixture(scope="module")
def processes():
    """Forks of one process that has imported the harness, so that each run starts at once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["support.forked"])
    with patch.dict(os.environ, PYTHONPATH=str(TESTS)):
        yield context


@pytest.fixture
def job(lab):
    lab.rows([{"answer": i % 4} for i in range(QUESTIONS)])
    return lab.ensemble(lab.member("a", "delay=0.003"), lab.member("b", "delay=0.003,length=300"))


@pytest.fixture
def unbroken(lab, job):
    with patch.dict(os.environ, ETTC_STORE=str(lab.folder / "unbroken")):
        run = lab.run(*job)
    lab.calls()
    return run.texts(), run.scores()


def start(processes, lab, job, limits=()):
    argv, folder = lab.argv(*job)
    process = processes.Process(target=forked.run, args=(argv, dict(os.environ), limits))
    process.start()
    return process, folder


def drawn(lab):
    path = lab.folder / "calls"
    return path.read_text().count("sample") if path.exists() else 0


def test_twenty_kills_lose_only_the_sample_in_flight(processes, lab, job, unbroken):
    chance = random.Random(0)
    for moment in sorted(chance.sample(range(1, SAMPLES - 20), 20)):
        process, _ = start(processes, lab, job)
        while drawn(lab) < moment and process.is_alive():
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.004))
        process.kill()
        process.join()
    run = lab.run(*job)
    assert (run.texts(), run.scores()) == unbroken
    assert run.total("reused") > SAMPLES / 2
    assert drawn(lab) <= SAMPLES + 20


def test_a_full_disk_ends_the_run_and_keeps_what_was_stored(processes, lab, job, unbroken):
    process, _ = start(processes, lab, job, [(resource.RLIMIT_FSIZE, 30_000)])
    process.join()
    assert process.exitcode == 1
    run = lab.run(*job)
    assert (run.texts(), run.scores()) == unbroken
    assert 0 < run.total("reused") < SAMPLES
    assert drawn(lab) == SAMPLES + 1


@pytest.mark.parametrize("tear", [lambda data: data[:-9], lambda data: data[:-9] + bytes(99)])
def test_a_torn_last_record_is_drawn_again(lab, job, unbroken, tear):
    lab.run(*job)
    for path in (lab.folder / "store").rglob("*.samples.jsonl"):
        path.write_bytes(tear(path.read_bytes()))
    run = lab.run(*job)
    assert (run.texts(), run.scores(), run.total("drawn")) == (*unbroken, 2)


def test_two_jobs_share_one_store(processes, lab, job, unbroken):
    for process, folder in [start(processes, lab, job) for _ in range(2)]:
        process.join()
        assert (Output(folder).texts(), Output(folder).scores()) == unbroken
    run = lab.run(*job)
    assert (run.texts(), run.scores(), run.total("drawn")) == (*unbroken, 0)


def on_ranks(lab, ranks, *argv):
    argv, folder = lab.argv(*argv)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", ranks]
    done = spawn(*argv, launcher=[*torchrun, "--standalone", "--local_addr", "127.0.0.1"])
    assert done.returncode == 0, done.stderr[-3000:]
    return Output(folder)


def test_three_ranks_with_uneven_shards_equal_one(lab, job, unbroken):
    run = on_ranks(lab, 3, *job)
    assert (run.texts(), run.scores()) == unbroken
    assert run.total("drawn") == drawn(lab) == SAMPLES


def test_two_ranks_resume_what_one_began_and_retire_what_is_unpinned(lab, job):
    unpinned = lab.folder / "api.yaml"
    unpinned.write_text("model: scripted\n")
    argv = lab.ensemble(lab.member("a"), unpinned)
    lab.run(*argv, "--limit", 3)
    two = on_ranks(lab, 2, *argv)
    assert [member["reused"] for member in two.members().values()] == [3 * 16, 0]
    one = lab.run(*argv)
    assert [member["reused"] for member in one.members().values()] == [QUESTIONS * 16, 0]
    assert (two.texts(), two.scores()) == (one.texts(), one.scores())
