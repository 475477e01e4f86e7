"""The environment of an engine's process: its own GPUs, and none of a launcher's rendezvous."""

from collections.abc import Mapping

from ettc_lmms.errors import EttcError

from .arguments import Arguments

_LAUNCHER = {"RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"}
_LAUNCHER_PREFIXES = ("GROUP_RANK", "GROUP_WORLD_SIZE", "ROLE_", "TORCHELASTIC_")


def engine_environment(arguments: Arguments, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables for this rank's engine, or refuse a launch that leaves it no GPUs."""
    if arguments.replicas > 1 and int(env.get("WORLD_SIZE", 1)) == 1:
        raise EttcError(
            f"data_parallel_size={arguments.replicas} needs as many processes: start lmms-eval "
            f"with `accelerate launch --num_processes {arguments.replicas}` or torchrun"
        )
    own = {
        name: value
        for name, value in env.items()
        if name not in _LAUNCHER and not name.startswith(_LAUNCHER_PREFIXES)
    }
    own.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
    if arguments.hf_token:
        own["HF_TOKEN"] = arguments.hf_token  # vLLM logs its arguments
    if gpus := _own_gpus(arguments, env):
        own["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    return own


def _own_gpus(arguments: Arguments, env: Mapping[str, str]) -> list[str]:
    """Return this rank's share of the node's GPUs, or nothing if there is nothing to divide."""
    engine, ranks = arguments.engine, int(env.get("LOCAL_WORLD_SIZE", 1))
    if ranks == 1 or engine.get("distributed_executor_backend") == "ray":
        return []
    gpus = _visible_gpus(env)
    each = engine.get("tensor_parallel_size", 1) * engine.get("pipeline_parallel_size", 1)
    if gpus and ranks * each > len(gpus):
        raise EttcError(
            f"each of this node's {ranks} processes runs a vLLM engine on {each} GPU(s) of its "
            f"own, but {len(gpus)} are visible: start {max(len(gpus) // each, 1)} process(es)"
        )
    first = int(env.get("LOCAL_RANK", 0)) * each
    return gpus[first : first + each]


def _visible_gpus(env: Mapping[str, str]) -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in env:
        listed = [gpu.strip() for gpu in env["CUDA_VISIBLE_DEVICES"].split(",")]
        return [gpu for gpu in listed if gpu not in ("", "-1")]
    import torch

    return [str(index) for index in range(torch.cuda.device_count())]
