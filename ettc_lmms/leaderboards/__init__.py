"""The leaderboards' splits, and the files that each leaderboard takes."""

from typing import NamedTuple


class Board(NamedTuple):
    """A split's published name, its number of questions, and the module that writes its files."""

    title: str
    size: int
    module: str


BOARDS = {
    "mathvista_full": Board("MathVista testmini", 1000, "mathvista"),
    "mathvista_test": Board("MathVista test", 5141, "mathvista"),
    "mathvision_full": Board("MathVision test", 3040, "mathvision"),
    "mmmu_full": Board("MMMU validation", 900, "mmmu"),
    "mmmu_test": Board("MMMU test", 10500, "mmmu"),
    "mmstar_full": Board("MMStar val", 1500, "mmstar"),
    "scienceqa_full": Board("ScienceQA test", 4241, "scienceqa"),
}
"""By the name that follows `ettc_` in their tasks."""
