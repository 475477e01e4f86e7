import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Tests run side by side, and torch's threads are many times slower when they share cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """Real benchmark rows, replies and votes. Their licences keep them out of the project."""
    if not SHARED.is_dir():
        pytest.skip("no shared/data folder beside the checkout")
    return SHARED


@pytest.fixture(autouse=True)
def private_settings(monkeypatch, tmp_path):
    """Keep the developer's own settings and sample store out of every test."""
    for name in ("ETTC_DATA_DIR", "ETTC_PROMPT", "ETTC_TIES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ETTC_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("COLUMNS", "100")  # a narrower terminal splits tables


@pytest.fixture
def lab(tmp_path, private_settings):
    """A folder with three local TQA rows, in which to run the harness."""
    from support.harness import lab_in

    with lab_in(tmp_path) as lab:
        yield lab
