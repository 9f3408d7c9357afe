"""A cache of folders that are built once and never change, so that several checkouts can share it."""

import fcntl
import hashlib
import os
import re
import subprocess
import time
from pathlib import Path

_KEPT_DAYS = 7


def cache_folder():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "htcondor-watchdog"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def layer(kind, recipe, build):
    """The folder that `build` makes. `recipe` is all that its content depends on."""
    folder = cache_folder() / f"layer-{kind}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:  # its time tells of the last use
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            _prune()
            _remove(folder / "tree", folder / "work", folder / "root")
            build(folder / "tree")
            (folder / "complete").touch()
    return folder / "tree"


def run_on(lower, tree, script, source="/var/empty"):
    """Run a shell script in an overlay, whose changes become `tree`. It finds the folder `source` at /mnt."""
    work, root = tree.with_name("work"), tree.with_name("root")
    for folder in (tree, work, root):
        folder.mkdir(mode=0o755, exist_ok=True)
    enter = """
        mount -t overlay overlay -o "$1" "$2"
        mount -t proc -o ro proc "$2/proc"
        [ ! -d "$3" ] || mount --bind -o ro "$3" "$2/mnt"
        exec chroot "$2" /usr/bin/env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive sh -ec "$4"
    """
    options = f"lowerdir={stacked(lower)},upperdir={tree},workdir={work}"
    namespaces = ["unshare", "--mount", "--pid", "--net", "--fork"]
    run(*namespaces, "sh", "-ec", enter, "sh", options, root, source, script)


def stacked(trees):
    """As overlayfs wants them: the topmost first."""
    return ":".join(map(str, reversed(trees)))


def run(*command):
    # HTCondor's package asks the configuration where to make its log folder, and `import htcondor2` sets CONDOR_CONFIG.
    environment = {name: value for name, value in os.environ.items() if not re.match("(?i)_?CONDOR_", name)}
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, umask=0o22, env=environment
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def _prune():
    for folder in [*cache_folder().glob("layer-*"), *cache_folder().glob("work-*")]:
        try:
            used = (folder / "lock" if (folder / "lock").exists() else folder).stat().st_mtime
        except FileNotFoundError:
            continue
        if time.time() - used > _KEPT_DAYS * 86400:
            _remove(folder / "complete", folder)


def _remove(*paths):
    run("rm", "-rf", "--one-file-system", *paths)
