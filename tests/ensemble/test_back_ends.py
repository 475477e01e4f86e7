"""Each kind of member through the whole command, and what the store makes of it."""

import gzip
import threading
import time

import pytest
import yaml
from safetensors.torch import load_file, save_file

from support import checkpoints
from support.servers import MockServer, error

KEY = "sk-" + "n0tR3al" * 5
OUTAGE = 2


def served(lab, server, extra=""):
    path = lab.folder / "served.yaml"
    path.write_text(yaml.safe_dump({"model": "openai", "model_args": server.model_args + extra}))
    return lab.ensemble(path)


def test_a_server_that_goes_away_and_returns_gives_an_unbroken_runs_samples(lab):
    lab.rows([{"answer": i % 4} for i in range(12)])

    def outage():
        while len(server.served) < 40:
            time.sleep(0.001)
        server.stop()
        time.sleep(OUTAGE)
        server.start()

    with MockServer(most_choices=4, delay=0.05) as server:
        (saboteur := threading.Thread(target=outage, daemon=True)).start()
        start = time.monotonic()
        broken = lab.run(*served(lab, server, ",num_concurrent=2"))
        assert time.monotonic() - start > OUTAGE
        saboteur.join()
        unbroken = lab.run(*served(lab, server))
    assert (broken.texts(), broken.scores()) == (unbroken.texts(), unbroken.scores())
    assert unbroken.total("reused") == 0


def test_a_server_that_is_down_is_found_before_the_first_member_loads(lab):
    with MockServer() as server:
        *flags, members = served(lab, server)
    assert "member mock" in lab.refusal(*flags, members.replace("=", f"={lab.member('a')}+"))
    assert lab.calls() == []


def test_a_pinned_servers_finished_run_needs_no_server_and_keeps_the_settings_that_applied(lab):
    def refuse_top_k(body):
        return "top_k" in body and error(400, "Unrecognized request argument supplied: top_k")

    with MockServer(fault=refuse_top_k) as server:
        argv = served(lab, server, ",revision=v1")
        first = lab.run(*argv)
    again = lab.run(*argv)
    assert (again.texts(), again.total("drawn")) == (first.texts(), 0)
    assert again.members()["mock"]["settings"]["top_k"] is None


def test_no_key_reaches_the_log_the_results_the_store_or_an_error(lab, capfd):
    with MockServer(key=KEY) as server:
        argv = *served(lab, server), "--verbosity", "DEBUG"
        lab.run(*argv)
        server.key = "another"
        message = lab.refusal(*argv)
    assert "401" in message
    files = [path for path in lab.folder.glob("*/**/*") if path.is_file()]
    written = [(gzip.open if path.suffix == ".gz" else open)(path, "rb").read() for path in files]
    assert {".gz", ".json", ".jsonl"} <= {path.suffix for path in files}
    assert KEY not in message + "".join(capfd.readouterr())
    assert not any(KEY.encode() in data for data in written)


def test_a_changed_weight_file_is_never_answered_from_the_store(lab):
    checkpoints.save("qwen2_5_vl", folder := lab.folder / "tiny")
    argv = "--model", "ettc", "--model_args", f"pretrained={folder}", "-n", 2
    argv += "--gen_kwargs", "max_new_tokens=4"
    assert [lab.run(*argv).total("reused") for _ in range(2)] == [0, 6]
    weights = {name: each.clone() for name, each in load_file(folder / "model.safetensors").items()}
    next(iter(weights.values())).view(-1)[0] += 1
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    assert lab.run(*argv).total("reused") == 0


@pytest.mark.real
def test_a_real_model_reads_the_demos_pictures(lab):
    model_args = "pretrained=HuggingFaceTB/SmolVLM-256M-Instruct,max_image_side=512"
    flags = "--tasks", "ettc_demo_direct", "--gen_kwargs", "max_new_tokens=8"
    run = lab.run("--model", "ettc", "--model_args", model_args, *flags)
    scores = run.scores("ettc_demo_direct")
    assert run.total("drawn") == 6 * 16
    assert scores["ettc"] == scores["vote[SmolVLM-256M-Instruct]"] > 0
    assert scores["abstained"] < 0.5
