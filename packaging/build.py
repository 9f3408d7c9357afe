"""Builds what is released: `python packaging/build.py [--into dist] [pyz] [wheel] [deb] [rpm]`."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from one_file import PROJECT, build_pyz
from system_packages import build_deb, build_rpm

_KINDS = ("pyz", "wheel", "deb", "rpm")
_TOOLS = {"deb": "dpkg-deb", "rpm": "rpmbuild"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"{', '.join(_KINDS)} (default: all)")
    parser.add_argument("--into", type=Path, default=PROJECT / "dist", metavar="FOLDER")
    parser.add_argument("--deb-python", default="3.13", metavar="X.Y", help="default: Debian 13's, %(default)s")
    parser.add_argument("--rpm-python", default="3.9", metavar="X.Y", help="default: EL9's, %(default)s")
    arguments = parser.parse_args()
    kinds, into = set(arguments.kinds or _KINDS), arguments.into.absolute()
    if unknown := kinds.difference(_KINDS):
        parser.error(f"{min(unknown)} is none of {', '.join(_KINDS)}")
    lacking = {kind: tool for kind, tool in _TOOLS.items() if kind in kinds and not shutil.which(tool)}
    build(kinds - lacking.keys(), into, arguments.deb_python, arguments.rpm_python)
    if lacking:
        sys.exit("\n".join(f"The {kind} was not built: it needs {tool}." for kind, tool in lacking.items()))


def build(kinds: set[str], into: Path, deb_python: str, rpm_python: str) -> None:
    os.umask(0o022)
    into.mkdir(parents=True, exist_ok=True)
    if "pyz" in kinds:
        print(build_pyz(into))
    if kinds <= {"pyz"}:
        return
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", work, PROJECT], check=True)
        [wheel] = work.glob("*.whl")
        if "wheel" in kinds:
            print(shutil.copy(wheel, into))
        if "deb" in kinds:
            print(build_deb(wheel, deb_python, work / "deb", into))
        if "rpm" in kinds:
            print(build_rpm(wheel, rpm_python, work / "rpm", into))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"Failed: {' '.join(map(str, error.cmd[:4]))} ...")
