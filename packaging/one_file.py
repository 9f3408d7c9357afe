"""condor_watchdog.pyz: the package's source with no library, since bytecode would tie it to one Python."""

from __future__ import annotations

import shutil
import tempfile
import zipapp
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]


def build_pyz(into: Path) -> Path:
    path = into / "condor_watchdog.pyz"
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "condor_watchdog")
        shutil.copytree(PROJECT / "watchdog/condor_watchdog", package, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(PROJECT / "condor_config.d", package / "config.d")
        shutil.copy(PROJECT / "packaging/one_file_main.py", Path(folder, "__main__.py"))
        zipapp.create_archive(folder, path, "/usr/bin/env python3", compressed=True)
    path.chmod(0o755)
    return path
