"""condor_watchdog.pyz: our source and that of the pure-Python libraries. Bytecode would tie it to one Python."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import zipapp
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
# Not python-ptrace, which is under the GPL, nor what rich needs only for source code and Markdown.
_LIBRARIES = ("ftfy", "wcwidth", "pyelftools", "rich", "prometheus-client")


def build_pyz(into: Path) -> Path:
    path = into / "condor_watchdog.pyz"
    with tempfile.TemporaryDirectory() as folder:
        install = ["install", "-q", "--no-compile", "--no-deps", "--root-user-action", "ignore", "--target", folder]
        pure = ["--only-binary", ":all:", "--platform", "any", "--python-version", "3.9"]
        subprocess.run([sys.executable, "-m", "pip", *install, *pure, *_LIBRARIES], check=True)
        shutil.rmtree(Path(folder, "bin"), ignore_errors=True)
        package = Path(folder, "condor_watchdog")
        shutil.copytree(PROJECT / "watchdog/condor_watchdog", package, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(PROJECT / "condor_config.d", package / "config.d")
        shutil.copy(PROJECT / "packaging/one_file_main.py", Path(folder, "__main__.py"))
        zipapp.create_archive(folder, path, "/usr/bin/env python3", compressed=True)
    path.chmod(0o755)
    return path
