"""The disk of a guest: Debian 13 with its own kernel, HTCondor, Docker, podman and an NFS server, and our deb."""

import shutil
from pathlib import Path

from tests.pool import image
from tests.pool.layers import layer, run, run_on, stacked
from tests.support.releases import build

_PACKAGES = (
    "linux-image-amd64,systemd-sysv,udev,kmod,dbus,iproute2,procps,apparmor,condor,docker.io,docker-cli,podman,uidmap,"
    "passt,nfs-kernel-server,busybox-static,python3-psutil,python3-pyelftools,python3-rich"
)


def system():
    image.check_machine()
    return layer("guest", _PACKAGES, _build_system)


def _build_system(tree):
    slim = [f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "locale", "man")]
    run("unshare", "--mount", "mmdebstrap", "--variant=apt", *slim, f"--include={_PACKAGES}", "trixie", tree)


def make_disk(work):
    """Returns the kernel, the initrd and a disk. The deb is installed here, since `compileall` crawls in the guest."""
    base, shared, here = system(), work / "shared", Path(__file__).parent
    shared.mkdir()
    build("deb", shared)
    for path in (here / "agent.py", here / "set_up.sh", *here.parent.glob("pool/*.conf")):
        shutil.copy(path, shared)
    run_on([base], work / "tree", "sh -e /mnt/set_up.sh", shared)
    merged, disk = work / "root", work / "disk"
    script = f"mount -t overlay overlay -o lowerdir={stacked([base, work / 'tree'])} {merged}"
    run("unshare", "--mount", "sh", "-ec", f"{script}; mke2fs -q -t ext4 -O ^has_journal -d {merged} {disk} 4G")
    return next(base.glob("boot/vmlinuz-*")), next(base.glob("boot/initrd.img-*")), disk
