"""Run all but the slow tests in a new environment, on this Python and the lowest or highest versions allowed.

python scripts/test_versions.py lowest-direct|highest [pytest's arguments]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def main(resolution: str, *arguments: str) -> int:
    with tempfile.TemporaryDirectory(prefix="benchbox-versions-") as folder:
        python = Path(folder, "Scripts/python.exe" if os.name == "nt" else "bin/python")
        install = [python, "-m", "uv", "pip", "install", "--quiet", "--python", python]
        for command in (
            [sys.executable, "-m", "venv", folder],
            [python, "-m", "pip", "install", "--quiet", "uv"],
            [*install, "--resolution", resolution, "--editable", ".[dask]"],
            # In a step of their own, so that they are current while what is installed stays as it is.
            [*install, "--group", "quick-tests"],
        ):
            subprocess.run(command, cwd=ROOT, check=True)
        tests = ["-m", "not slow", "--numprocesses", "2", "--dist", "loadfile", *arguments]
        return subprocess.run([python, "-m", "pytest", *tests], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
