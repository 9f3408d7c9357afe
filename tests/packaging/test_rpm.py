"""The rpm's contents, built for this Python: under 3.9 it is the one for EL9. No EL9 system is at hand."""

import re
import stat
import subprocess
import sys

import pytest

from tests.support import PROJECT
from tests.support.releases import build

PYTHON = "{}.{}".format(*sys.version_info)
LIBRARY = "/usr/lib/htcondor-watchdog"
COMMANDS = [f"/usr/bin/condor_watchdog{end}" for end in ("", "_hook", "_sweep")]
DOCS = "/usr/share/doc/htcondor-watchdog"
MAN_PAGE = "/usr/share/man/man1/condor_watchdog.1.gz"


@pytest.fixture(scope="module")
def rpm(tmp_path_factory):
    return build("rpm", tmp_path_factory.mktemp("dist"), "--rpm-python", PYTHON)


def ask(rpm, *words):
    command = ["rpm", "--dbpath", rpm.parent, "-qp", *words, rpm]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_it_has_only_our_own_paths_all_of_them_roots(rpm):
    listing = ask(rpm, "--qf", "[%{FILEMODES} %{FILEUSERNAME} %{FILENAMES}\n]")
    files = [line.split(" ", 2) for line in listing.splitlines()]
    assert [path for _, _, path in files if not path.startswith((LIBRARY, DOCS))] == [*COMMANDS, MAN_PAGE]
    assert {(stat.S_IMODE(int(mode)), user) for mode, user, _ in files} == {
        (it, "root") for it in (0o111, 0o644, 0o755)
    }


def test_it_has_the_examples_that_the_manual_names_and_each_librarys_licence(rpm):
    paths = ask(rpm, "--list").splitlines()
    manual = "".join(page.read_text() for page in [PROJECT / "README.md", *PROJECT.glob("docs/*/*.md")])
    named = set(re.findall(r"\((?:\.\./)*(examples/[\w./-]+)\)", manual))
    assert len(named) > 5 and {f"{DOCS}/{name}" for name in named} <= set(paths)
    libraries = {found[1] for path in paths if (found := re.search(r"/(?!htcondor_)([^/]+)\.dist-info$", path))}
    licensed = {path.split("/")[-2] for path in paths if path.startswith(f"{DOCS}/licenses/")} - {"licenses"}
    assert len(libraries) > 5 and libraries == licensed


def test_it_owns_the_hooks_python_and_renews_it_with_the_systems(rpm):
    assert f"g {LIBRARY}/libexec/python" in ask(rpm, "--qf", "[%{FILEFLAGS:fflags} %{FILENAMES}\n]").splitlines()
    trigger = ask(rpm, "--filetriggers")
    assert "-- /usr/bin\n" in trigger and 'install -m 111 "$python"' in trigger


def test_it_needs_nothing_that_a_machine_with_htcondor_lacks(rpm):
    needed = {line for line in ask(rpm, "--requires").splitlines() if not line.startswith("rpmlib(")}
    assert needed == {"/bin/sh", f"/usr/bin/python{PYTHON}", "libstdc++"}


def test_its_programs_work_with_its_own_libraries_and_el9s_glibc(rpm, tmp_path):
    subprocess.run(f"rpm2archive - < {rpm} | tar xz", shell=True, cwd=tmp_path, check=True)
    command = tmp_path / COMMANDS[0][1:]
    command.write_text(command.read_text().replace(LIBRARY, f"{tmp_path}{LIBRARY}"))
    (tmp_path / "job.py").write_text("import time\nprint('fine', flush=True)\ntime.sleep(60)\n")
    flags = ["run", "--interval", "0.5s", "--error-pattern", "FATAL", "--stall-timeout", "2s", "--kill", "--"]
    words = [sys.executable, "-I", "-S", command, *flags, sys.executable, "job.py"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 124 and "problem" not in done.stderr and "job.py:3" in done.stderr, done.stderr

    modules = "psutil, re2, ptrace.syscall, ftfy, rich.table, elftools.elf.elffile"
    subprocess.run([sys.executable, "-ES", "-c", f"import {modules}"], cwd=f"{tmp_path}{LIBRARY}", check=True)
    binaries = [*tmp_path.rglob("*.so"), *tmp_path.rglob("py-spy")]
    assert max(int(minor) for path in binaries for minor in re.findall(rb"GLIBC_2\.(\d+)", path.read_bytes())) <= 34
