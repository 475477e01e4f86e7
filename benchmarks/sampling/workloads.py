"""What every contender is asked to do, and what is recorded of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import transformers
from huggingface_hub import snapshot_download

from ettc_lmms.sampling.jobs import Prompt


class Workload(NamedTuple):
    """The first questions of a task.

    Attributes:
        tokens: The length of every reply, or with `natural` the limit of it.
        side: Pictures' longer side, in pixels. SmolVLM makes one tile of 512, and up to 17 of 2048.
    """

    task: str
    questions: int
    tokens: int
    side: int = 512
    natural: bool = False


WORKLOADS = {
    "small": Workload("ettc_scienceqa", 8, 64),
    "tiles": Workload("ettc_mathvista", 1, 64, side=2048),
    "direct": Workload("ettc_mmstar_direct", 8, 4),
    "text": Workload("ettc_arc_easy", 8, 64),
    "natural": Workload("ettc_tqa", 8, 96, natural=True),
}


@dataclass(frozen=True)
class Setup:
    """What all contenders share. `model` is a checkpoint's folder."""

    model: Path
    dtype: str
    device: str
    threads: int


class Timing(NamedTuple):
    """One contender's turn. `prompts` are those that it was asked, if it can tell."""

    seconds: float
    samples: int
    tokens: int
    peak_bytes: float
    prompts: tuple[Prompt, ...] = ()


def download(model: str) -> Path:
    """Return the folder of a Hub id, or the folder that was given."""
    if Path(model).is_dir():
        return Path(model).absolute()
    files = ["*.json", "*.jinja", "*.safetensors", "*.txt"]
    return Path(snapshot_download(model, allow_patterns=files))


def picture_size(processor: Any, side: int) -> dict[str, int]:
    """Return the image processor's `size` for a side. Qwen's counts all of a picture's pixels."""
    size = {name: value for name, value in dict(processor.image_processor.size).items() if value}
    return size | {"longest_edge": side**2 if "shortest_edge" in size else side}


def load_processor(setup: Setup, workload: Workload) -> Any:
    """Return the model's processor, set to the workload's picture size."""
    processor = transformers.AutoProcessor.from_pretrained(setup.model)
    longest = picture_size(processor, workload.side)["longest_edge"]
    processor.image_processor.size.longest_edge = longest
    return processor


def copy_checkpoint(setup: Setup, workload: Workload, folder: Path) -> None:
    """Link to the weights, and write the picture size and the lack of an eos into the configs."""
    processor = load_processor(setup, workload)
    generation = transformers.GenerationConfig.from_pretrained(setup.model)
    if not workload.natural:
        generation.eos_token_id = processor.tokenizer.eos_token = None
        generation._from_model_config = False
    processor.save_pretrained(folder)
    generation.save_pretrained(folder)
    for file in setup.model.iterdir():
        if file.name == "config.json" or ".safetensors" in file.name:
            (folder / file.name).symlink_to(file)
