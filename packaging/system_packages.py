"""The deb and the rpm, which have the same files and the same scripts."""

from __future__ import annotations

import platform
import shutil
import subprocess
from pathlib import Path

import documents
import man_page
from file_tree import LIBRARY, lay_out, metadata_of

_DESCRIPTION = "It changes nothing in HTCondor until `condor_watchdog install` is run."
_DEBIAN_MACHINES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}
_HERE = Path(__file__).parent


def _script(names: str, python: str) -> str:
    texts = ((_HERE / "scripts" / name).read_text() for name in names.split())
    return "\n".join([f"python=/usr/bin/python{python} library={LIBRARY}", *texts])


def build_deb(wheel: Path, python: str, root: Path, into: Path) -> Path:
    lay_out(wheel, python, root)
    about, machine = metadata_of(wheel), _DEBIAN_MACHINES.get(platform.machine(), platform.machine())
    control = {
        "Package": about["Name"],
        "Version": about["Version"],
        "Architecture": machine,
        "Maintainer": about["Name"],
        "Section": "admin",
        "Priority": "optional",
        "Installed-Size": sum(path.stat().st_size for path in root.rglob("*")) // 1024,
        "Depends": f"python{python}, libc6, libstdc++6",
        "Enhances": "condor",
        "Description": f"{about['Summary']}\n {_DESCRIPTION}",
    }
    (overrides := root / "usr/share/lintian/overrides").mkdir(parents=True)
    shutil.copyfile(_HERE / "lintian-overrides", overrides / about["Name"])
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text("".join(f"{key}: {value}\n" for key, value in control.items()))
    (root / "DEBIAN/triggers").write_text(f"interest-noawait /usr/bin/python{python}\n")  # the hook has a copy of it
    for name, occasions, script in (
        ("postinst", "configure|triggered", "after-install copy-python"),
        ("prerm", "remove", "before-removal"),
        ("postrm", "remove", "after-removal"),
    ):
        guard = f'case "$1" in {occasions}) ;; *) exit 0 ;; esac'
        (root / "DEBIAN" / name).write_text(f"#!/bin/sh\n{guard}\n{_script(script, python)}")
        (root / "DEBIAN" / name).chmod(0o755)
    path = into / f"{about['Name']}_{about['Version']}_{machine}.deb"
    subprocess.run(["dpkg-deb", "--root-owner-group", "-Zgzip", "-b", root, path], check=True, stdout=subprocess.PIPE)
    return path


def build_rpm(wheel: Path, python: str, work: Path, into: Path) -> Path:
    lay_out(wheel, python, work / "files")
    about, unless_upgrade = metadata_of(wheel), '[ "$1" = 0 ] || exit 0'
    own_files = "\n".join(f"{LIBRARY}/{path.name}" for path in sorted((work / "files" / LIBRARY[1:]).iterdir()))
    # A file trigger can name only a folder, and the package of Python has several names.
    # rpmbuild insists on a License line. It must not strip, compile or index the libraries, which are ours alone.
    (work / "spec").write_text(f"""\
%global __os_install_post %{{nil}}
%global debug_package %{{nil}}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _buildhost localhost
Name: {about["Name"]}
Version: {about["Version"]}
Release: 1
Summary: {about["Summary"]}
License: Unspecified
Group: System Environment/Daemons
AutoReqProv: no
Requires: /usr/bin/python{python}, libstdc++
Recommends: python3-condor

%description
{_DESCRIPTION}

%install
cp -a "{work}/files/." "%{{buildroot}}"
mkdir "%{{buildroot}}{LIBRARY}/libexec"
touch "%{{buildroot}}{LIBRARY}/libexec/python"

%posttrans
{_script("after-install copy-python", python)}
%transfiletriggerin -- /usr/bin
{_script("copy-python", python)}
%preun
{unless_upgrade}
{_script("before-removal", python)}
%postun
{unless_upgrade}
{_script("after-removal", python)}
%files
%defattr(-,root,root,-)
/usr/bin/condor_watchdog*
%doc {man_page.PATH}
%doc {documents.FOLDER}
%dir {LIBRARY}
%dir {LIBRARY}/libexec
%ghost %attr(0111,root,root) {LIBRARY}/libexec/python
{own_files}
""")
    places = [f"--define=_topdir {work}", f"--define=_dbpath {work}/database"]
    subprocess.run(["rpmbuild", "--quiet", "-bb", *places, work / "spec"], check=True, stdout=subprocess.PIPE)
    [built] = work.glob("RPMS/*/*.rpm")
    return Path(shutil.copy(built, into))
