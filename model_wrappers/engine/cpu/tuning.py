"""Which of the faster kernels a model gets."""

from typing import Any

import torch
from torch import nn

from ..architectures import is_tested
from ..memory import free_bytes
from .compiler import compile_loops
from .packing import pack_all
from .tower import tune_tower


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 in hardware. Without that, float32 is far faster."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune_for_cpu(model: Any) -> None:
    """Swap the faster kernels in for good, where they apply.

    The model computes what it did, but can no longer be saved, copied or moved.
    """
    layers = [m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)]
    if not (layers and is_tested(model) and _suits_packing(model)):
        return
    # Until now the weights may lie on disk.
    if 2 * sum(layer.weight.nbytes for layer in layers) > free_bytes(model.device):
        return
    pack_all(model, layers)
    if model.config.model_type in ("idefics3", "smolvlm"):
        tune_tower(model.base_model.vision_model)
    in_float32 = all(weight.dtype == torch.float32 for weight in model.parameters())
    if in_float32 and compile_loops(model.get_decoder().layers[0].self_attn.head_dim):
        from .fusing import fuse  # it imports the loops

        fuse(model)


def _suits_packing(model: Any) -> bool:
    dtypes = {torch.float32, torch.bfloat16} if has_fast_bfloat16() else {torch.float32}
    return (
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and bool(torch.cpu.get_capabilities().get("avx2"))
        and all(weight.is_cpu and weight.dtype in dtypes for weight in model.parameters())
    )
