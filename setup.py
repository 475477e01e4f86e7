"""The two parts of the build that pyproject.toml cannot state."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

HOOK = "ettc_lmms.pth"
PLUG_INS = ("tasks", "model_wrappers", "filters")


class BuildWithHook(build_py):
    """Put the start-up hook, which registers the tasks, at the top of site-packages."""

    def run(self) -> None:
        """Build as usual, then copy the hook. An editable install does not ship `build_lib`."""
        super().run()
        install = self.get_finalized_command("install")
        folder = install.install_lib if self.editable_mode else self.build_lib
        self.copy_file(HOOK, str(Path(folder, HOOK)))


# The plug-in folders install under ettc_lmms, so no package named `tasks` reaches site-packages.
found = find_packages(include=[f"{folder}*" for folder in ("ettc_lmms", *PLUG_INS)])
setup(
    packages=[f"ettc_lmms.{name}" if name.startswith(PLUG_INS) else name for name in found],
    package_dir={"ettc_lmms": "ettc_lmms"} | {f"ettc_lmms.{name}": name for name in PLUG_INS},
    cmdclass={"build_py": BuildWithHook},
)
