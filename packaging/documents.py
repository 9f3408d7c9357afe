"""What a system package has for people: the manual, its examples, and the licence of each library that it bundles."""

import gzip
import re
import shutil
from pathlib import Path

from one_file import PROJECT

FOLDER = "/usr/share/doc/htcondor-watchdog"
_COPYRIGHT = f"""\
htcondor-watchdog names no licence of its own.

It bundles the libraries below, whose copyright notices and licences are in
{FOLDER}/licenses. Debian also has the Apache
licence and the GPL in /usr/share/common-licenses.

"""


def write_documents(root: Path, library: Path) -> None:
    folder = root / FOLDER[1:]
    for name in ("docs", "examples", "condor_config.d"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PROJECT / "README.md", folder)
    (folder / "changelog.gz").write_bytes(gzip.compress((PROJECT / "CHANGELOG.md").read_bytes(), mtime=0))
    bundled = [each for each in sorted(library.glob("*.dist-info")) if not each.name.startswith("htcondor_watchdog")]
    for each in bundled:
        texts = [path for path in each.rglob("*") if path.is_file() and re.match("LICEN|COPYING|NOTICE", path.name)]
        if not texts:
            raise SystemExit(f"{each.stem} brings no licence text, so it cannot be bundled.")
        (into := folder / "licenses" / each.stem).mkdir(parents=True)
        for path in texts:
            shutil.copy(path, into)
    (folder / "copyright").write_text(_COPYRIGHT + "".join(f"  {each.stem}\n" for each in bundled))
