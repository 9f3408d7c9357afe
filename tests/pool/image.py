"""A Debian 13 tree with HTCondor and the product's dependencies, built once and kept in the user's cache."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from tests.support import PROJECT, Unavailable

VENV = "/opt/htcondor-watchdog"
APPTAINER = "/opt/apptainer"
_PACKAGES = "condor,python3-venv,procps,busybox-static,git"
_PYTHON = "3.13"


def cache_folder():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "htcondor-watchdog"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_machine():
    if os.geteuid():
        raise Unavailable("a test pool needs root")
    if not shutil.which("mmdebstrap"):
        raise Unavailable("a test pool needs Debian's mmdebstrap, which `make test` installs where there is apt")
    if subprocess.run(["unshare", "--mount", "--pid", "--net", "--fork", "true"]).returncode:
        raise Unavailable("a test pool needs namespaces, which this machine does not allow")


def base_tree():
    check_machine()
    requirements = [each for each in metadata.requires("htcondor-watchdog") if "extra ==" not in each]
    micromamba = shutil.which("micromamba")
    recipe = repr((Path(__file__).read_text(), requirements, bool(micromamba)))
    tree = cache_folder() / f"pool-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    with open(cache_folder() / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tree / "complete").exists():
            for stale in cache_folder().glob("pool-*"):
                _run("rm", "-rf", "--one-file-system", stale)
            _build(tree, requirements, micromamba)
            (tree / "complete").touch()
    return tree


def _build(tree, requirements, micromamba):
    _run("unshare", "--mount", "mmdebstrap", "--variant=apt", f"--include={_PACKAGES}", "trixie", tree)
    wheels = tree / "srv/wheels"
    download = [sys.executable, "-m", "pip", "download", "--python-version", _PYTHON, "--only-binary", ":all:"]
    _run(*download, "--dest", wheels, "hatchling", *requirements)
    names = " ".join(sorted({re.match(r"[\w-]+", each)[0] for each in requirements}))
    script = f"""
        useradd --create-home --shell /bin/bash jobuser
        python3 -m venv {VENV}
        {VENV}/bin/pip install --no-index --find-links /srv/wheels {names}
    """
    _run("chroot", tree, "/usr/bin/env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script)
    if micromamba:
        prefix = ["--prefix", f"{tree}{APPTAINER}", "--relocate-prefix", APPTAINER]
        _run(micromamba, "create", "--yes", *prefix, "--override-channels", "--channel", "conda-forge", "apptainer")


def build_wheel(folder):
    _run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, PROJECT)
    return next(Path(folder).glob("htcondor_watchdog-*.whl"))


def _run(*command):
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, umask=0o22)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
