"""The man page of condor_watchdog, made from its parser."""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from one_file import PROJECT

PATH = "/usr/share/man/man1/condor_watchdog.1.gz"


def write_man_page(root: Path, version: str, summary: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = ["install", "-q", "--root-user-action", "ignore", "--target", folder, "argparse-manpage"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        parser = ["--module", "condor_watchdog.cli.main", "--function", "build_parser"]
        about = [
            "--project-name",
            "htcondor-watchdog",
            "--version",
            version,
            "--description",
            summary.lower()[:1] + summary[1:],
        ]
        page = subprocess.run(
            [
                sys.executable,
                "-B",
                Path(folder, "bin/argparse-manpage"),
                *parser,
                *about,
                "--manual-title",
                "HTCondor watchdog",
            ],
            env={**os.environ, "PYTHONPATH": f"{folder}:{PROJECT / 'watchdog'}"},
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
    (root / PATH[1:]).parent.mkdir(parents=True)
    (root / PATH[1:]).write_bytes(gzip.compress(page, mtime=0))
