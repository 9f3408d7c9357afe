"""The file system of a test pool, in layers: Debian 13 with HTCondor, the product's dependencies, and the product."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

from tests.support import PROJECT, Unavailable

from .layers import cache_folder, layer, run, run_on

__all__ = ["APPTAINER", "PACKAGES", "SOURCES", "VENV", "cache_folder", "check_machine", "trees"]

VENV = "/opt/htcondor-watchdog"
APPTAINER = "/opt/apptainer"
PACKAGES = "/opt/packages"
SOURCES = ("pyproject.toml", "README.md", "hook", "watchdog", "condor_config.d")
_PACKAGES = "condor,python3-venv,procps,busybox-static,git,gcc,libc6-dev,openmpi-bin,libopenmpi-dev"
_BOOTSTRAP = ("mmdebstrap", "--variant=apt", f"--include={_PACKAGES}", "trixie")
_WITHOUT_WHEEL = ["connection-pool"]  # which Snakemake needs
_SUITE_VARIABLE = "CONDOR_SUITE"  # a Debian suite whose HTCondor replaces Debian 13's


def check_machine():
    if os.geteuid():
        raise Unavailable("a test pool needs root")
    if not shutil.which("mmdebstrap"):
        raise Unavailable("a test pool needs Debian's mmdebstrap, which `make test` installs where there is apt")
    if subprocess.run(["unshare", "--mount", "--pid", "--net", "--fork", "true"]).returncode:
        raise Unavailable("a test pool needs namespaces, which this machine does not allow")


def trees(packages=()):
    """The layers, from the lowest up."""
    check_machine()
    system = [layer("debian", _BOOTSTRAP, _build_debian)]
    if suite := os.environ.get(_SUITE_VARIABLE):
        week = time.strftime("%G-%V")  # such a suite moves
        system.append(layer(suite, (system, week), lambda tree: _upgrade_condor(system, tree, suite)))
    python = [*system, _dependencies(system)]
    apptainer = [layer("apptainer", APPTAINER, _build_apptainer)] if shutil.which("micromamba") else []
    return [*python, _product(python), *apptainer, *([_packages(system[:1], packages)] if packages else [])]


def _build_debian(tree):
    run("unshare", "--mount", *_BOOTSTRAP, tree)
    assert (tree / "var/log/condor").is_dir(), "HTCondor's package has made no log folder, so no pool could start"
    run("chroot", tree, "/usr/sbin/useradd", "--create-home", "--shell", "/bin/bash", "jobuser")


def _upgrade_condor(lower, tree, suite):
    """This machine's apt fetches, with its own configuration and keys, what the tree lacks for that HTCondor."""
    mirror = (lower[0] / "etc/apt/sources.list").read_text().split()[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for name in ("lists/partial", "archives/partial", "none"):
            Path(folder, name).mkdir(parents=True)
        Path(folder, "sources.list").write_text(f"deb {mirror} {suite} main\n")
        places = {
            "Etc::SourceList": f"{folder}/sources.list",
            "Etc::SourceParts": f"{folder}/none",
            "State": folder,
            "State::Status": lower[0] / "var/lib/dpkg/status",
            "Cache": folder,
        }
        apt = ["apt-get", "--yes", *(f"--option=Dir::{name}={path}" for name, path in places.items())]
        run(*apt, "update", "--error-on=any")
        run(*apt, "install", "--download-only", "--no-install-recommends", "condor", "python3-venv")
        script = """
            printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
            cp /mnt/*.deb /var/cache/apt/archives/
            apt-get install --yes --no-download --no-install-recommends /var/cache/apt/archives/*.deb
            apt-get clean
        """
        run_on(lower, tree, script, f"{folder}/archives")


def _build_apptainer(tree):
    prefix = ["--prefix", f"{tree}{APPTAINER}", "--relocate-prefix", APPTAINER]
    run("micromamba", "create", "--yes", *prefix, "--override-channels", "--channel", "conda-forge", "apptainer")


def _dependencies(lower):
    requirements = sorted(each for each in metadata.requires("htcondor-watchdog") if "extra ==" not in each)
    names = " ".join(sorted({re.match(r"[\w-]+", each)[0] for each in requirements}))
    script = f"""
        python3 -m venv {VENV}
        {VENV}/bin/pip install --no-index --find-links /srv/wheels {names}
        {VENV}/bin/pip install --no-index --find-links /srv/wheels --target /opt/build hatchling
    """

    def build(tree):
        _download(lower, tree / "srv/wheels", "hatchling", *requirements)
        run_on(lower, tree, script)

    return layer("dependencies", (lower, requirements, script), build)


def _packages(lower, packages):
    """Other people's programs. They get Debian 13's Python, since a newer suite's may be too new for their wheels."""
    script = f"""
        python3 -m venv --copies {PACKAGES}
        {PACKAGES}/bin/pip install --quiet --no-index --no-deps /srv/packages/*.whl
        rm -r /srv/packages
    """

    def build(tree):
        folder = tree / "srv/packages"
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, *_WITHOUT_WHEEL)
        _download(lower, folder, "--find-links", folder, *packages)
        run_on(lower, tree, script)

    return layer("packages", (lower, packages, script), build)


def _download(lower, folder, *words):
    python = next(path for each in reversed(lower) if (path := each / "usr/bin/python3").is_symlink())
    version = os.readlink(python).removeprefix("python")
    download = [sys.executable, "-m", "pip", "download", "--python-version", version, "--only-binary", ":all:"]
    run(*download, "--dest", folder, *words)


def _product(lower):
    """Installed from a wheel of this checkout, which stays in /srv."""
    paths = [path for name in SOURCES for path in [PROJECT / name, *(PROJECT / name).rglob("*")]]
    files = sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    contents = [(str(path.relative_to(PROJECT)), path.stat().st_mode, path.read_bytes()) for path in files]
    script = f"""
        cd /mnt
        PYTHONPATH=/opt/build python3 -m hatchling build --target wheel --directory /srv
        {VENV}/bin/pip install --no-index --no-deps /srv/*.whl
        ln -s {VENV}/bin/condor_watchdog* /usr/local/bin/
    """
    return layer("product", (lower, contents, script), lambda tree: run_on(lower, tree, script, PROJECT))
