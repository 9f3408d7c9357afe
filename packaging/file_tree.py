"""The files of a system package: ours and the libraries in a folder of their own, and the three commands.

HTCondor's Python bindings are left out. Those that come with HTCondor fit its daemons, and pip's may not.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from email.message import Message
from pathlib import Path

from documents import write_documents
from man_page import write_man_page

LIBRARY = "/usr/lib/htcondor-watchdog"
_NEWEST_GLIBC = 34  # EL9's
_COMMAND = "#!python\nfrom condor_watchdog.cli.main import main\n\nsys.exit(main())\n"


def metadata_of(wheel: Path) -> Message:
    with zipfile.ZipFile(wheel) as archive:
        return message_from_bytes(archive.read(next(n for n in archive.namelist() if n.endswith("/METADATA"))))


def lay_out(wheel: Path, python: str, root: Path) -> None:
    library, commands = root / LIBRARY[1:], root / "usr/bin"
    _add_libraries(metadata_of(wheel), python, library)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(library)
    [data] = library.glob("*.data")
    scripts = {path.name: path.read_text() for path in (data / "scripts").iterdir()} | {"condor_watchdog": _COMMAND}
    shutil.rmtree(data)
    commands.mkdir()
    for name, script in scripts.items():
        # The hook's is a copy that jobs' users may run and not read. The package's script makes it.
        interpreter = f"{LIBRARY}/libexec/python" if name.endswith("_hook") else f"/usr/bin/python{python}"
        start = f'#!{interpreter} -I\nimport sys\n\nsys.path.insert(0, "{LIBRARY}")\n'
        (commands / name).write_text(start + script.partition("\n")[2])
    about = metadata_of(wheel)
    write_man_page(root, about["Version"], about["Summary"])
    write_documents(root, library)
    for path in [root, *root.rglob("*")]:  # root runs all this, so nobody else may write to it
        is_program = path.parent.name == "bin" or ("examples" in path.parts and os.access(path, os.X_OK))
        path.chmod(0o755 if path.is_dir() or is_program else 0o644)


def _add_libraries(metadata: Message, python: str, library: Path) -> None:
    # pip would judge a marker by the Python that runs it. To ask for wheels only has the markers' effect.
    wanted = [each for each in metadata.get_all("Requires-Dist", []) if not re.search(r"^htcondor\b|extra ==", each)]
    requirements = sorted({re.sub(r"<=?[\d.]+,?", "", each.partition(";")[0]).rstrip(", ") for each in wanted})
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, _NEWEST_GLIBC + 1))]
    target = ["--python-version", python, *(f"--platform={tag}_{platform.machine()}" for tag in tags)]
    install = ["install", "-q", "--no-compile", "--only-binary", ":all:", "--root-user-action", "ignore"]
    subprocess.run([sys.executable, "-m", "pip", *install, *target, "--target", library, *requirements], check=True)
    for path in (library / "bin").iterdir():
        if path.name != "py-spy":  # the others name this machine's Python
            path.unlink()
