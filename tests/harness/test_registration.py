import subprocess
import sys
from pathlib import Path

from lmms_eval.tasks import TaskManager

import ettc_lmms
from ettc_lmms.tasks.benchmarks import BENCHMARKS, WHOLE_SPLITS

PLUG_INS = {"tasks", "filters", "model_wrappers"}


def python(code, cwd):
    done = subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_every_benchmark_has_both_tasks_and_a_user_can_override_one(tmp_path):
    (tmp_path / "mine.yaml").write_text("task: ettc_tqa\n")
    manager = TaskManager(include_path=str(tmp_path))
    tasks = {f"ettc_{name}{style}" for name in BENCHMARKS for style in ("", "_direct")}
    tasks |= {f"ettc_{name}" for name in WHOLE_SPLITS}
    assert {name for name in manager.all_tasks if "ettc" in name} == tasks | {"ettc", "ettc_direct"}
    assert manager.task_index["ettc_tqa"]["yaml_path"] == str(tmp_path / "mine.yaml")


def test_python_starts_with_only_the_hook_imported(tmp_path):
    code = "import sys; print(*sorted(m for m in sys.modules if m.startswith(('ettc_', 'numpy'))))"
    assert python(code, tmp_path) == "ettc_lmms ettc_lmms.hook"


def test_the_core_imports_neither_torch_nor_the_harness(tmp_path):
    core = Path(ettc_lmms.__file__).parent
    files = [path.relative_to(core.parent).with_suffix("") for path in core.rglob("*.py")]
    modules = [".".join(file.parts) for file in files if not PLUG_INS & set(file.parts)]
    code = f"import sys, {', '.join(modules)}; print({{'torch', 'lmms_eval'}} & set(sys.modules))"
    assert python(code.replace(".__init__", ""), tmp_path) == "set()"
