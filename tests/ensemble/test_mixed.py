"""One real ensemble with three kinds of member. It needs a vLLM that can run here."""

import os

import pytest
import yaml

from ettc_lmms.model_wrappers.vllm_engine.installation import abilities, installed
from support.servers import VLLM_ENV, small_smol, transformers_server

pytestmark = [pytest.mark.real, pytest.mark.skipif(not installed(), reason="needs vLLM")]


def test_a_stock_config_an_engine_and_a_server(lab):
    if not abilities(os.environ | VLLM_ENV).has_device:
        pytest.skip("this vLLM has no device here")
    model = small_smol(lab.folder)
    engine = f"model={model},dtype=float32,max_model_len=512,enforce_eager=True"
    with transformers_server(model) as server:
        configs = [
            {"model": "lfm2_5_vl", "model_args": f"pretrained={model},device=cpu,dtype=float32"},
            {"model": "vllm", "model_args": engine, "env": VLLM_ENV},
            {"model": "openai", "model_args": server.model_args},
        ]
        (path := lab.folder / "mixed.yaml").write_text(yaml.safe_dump(configs))
        flags = "--tasks", "ettc_demo", "--limit", 1, "--gen_kwargs", "max_new_tokens=16"
        run = lab.run(*lab.ensemble(path), *flags)
    members = run.members("ettc_demo")
    distinct = {name: len(set(texts)) for (_, name), texts in run.texts("ettc_demo").items()}
    print(distinct, run.scores("ettc_demo"))
    assert [each["identity"]["backend"] for each in members.values()] == ["stock", "vllm", "server"]
    assert [each["drawn"] for each in members.values()] == [16] * 3
    assert min(distinct.values()) >= 3
    assert run.scores("ettc_demo")["abstained"] < 1
