"""What a copy has and lacks, of a real sandbox."""

import io
import os
import subprocess
import tarfile
import time

import pytest

from condor_watchdog import limits
from tests.support.mounts import FuseMount
from tests.support.waiting import wait_for

MB = limits.MIB


def give_inputs(job, **files):
    """As the starter does, before it creates stdout."""
    for name, data in files.items():
        (job.sandbox / name).write_bytes(data)
    given = time.time()
    wait_for(lambda: time.time() > given + 0.05, "the file system's clock")


def copy_of(job, script, site="", **ad):
    job.start(f"{script}\necho ready; exec sleep 600").wait_for_output("ready").ad.update(ad)
    watcher = job.watch_to_hold()
    watcher.site_file.write_text(site)
    assert watcher.until_state("stuck")["SavedIn"] == "watchdog.12.0"
    return watcher


def files_in(watcher):
    """In the order of their arrival."""
    return [name.removeprefix("files/") for name in watcher.copy() if name.startswith("files/")]


def test_the_layout_and_the_modes(job):
    watcher = copy_of(job, "echo oops >&2; mkdir a; echo half > a/b; : > empty")
    copy = watcher.copy()
    assert list(copy) == ["post-mortem.txt", "stdout", "stderr", "files/empty", "files/a/b", "contents.txt"]
    assert [copy[name] for name in list(copy)[1:-1]] == [b"ready\n", b"oops\n", b"", b"half\n"]
    assert {mode for mode, _ in watcher.starter.files.values()} == {0o600}
    assert set(watcher.starter.folders.values()) == {0o700} and watcher["Problem"] is None


@pytest.mark.parametrize(
    ("declared", "order"),
    [
        (None, ["small", "large", "out/new", "work/old"]),
        ("large, never, ./out/", ["out/new", "large", "small", "work/old"]),
        ("", ["out/new", "large", "small", "work/old"]),
    ],
)
def test_outputs_go_first_by_size_and_then_the_rest_by_age(job, declared, order):
    files = {"work/old": 1, "small": 2, "large": 300, "out/new": 30}
    script = "mkdir work out" + "".join(f"; sleep 0.05; seq {count} > {name}" for name, count in files.items())
    assert files_in(copy_of(job, script, TransferOutput=declared)) == order


def test_what_is_never_copied(job):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, mtime in {"tool/bin/run": 1e9, "README": 1e9, "tool/skewed": time.time() + 3600}.items():
            (entry := tarfile.TarInfo(name)).mtime = mtime
            archive.addfile(entry)
    give_inputs(job, table=b"a", db=b"a", program=b"a", **{"tool.tar": packed.getvalue()})
    secrets = "a.pem B.KEY x509up_u7 tmp/bt_u7 tmp/krb5cc_7 hf_token my.token token.txt grid bearer .condor_creds/a.use"
    others = ".hidden .git/a __pycache__/a.pyc hf_cache/a env/pyvenv.cfg env/bin/a lib/site-packages/a _condor_stdin"
    kept = ["db", "tokens.csv", "cache.txt", "tokenizer/keys.txt", "tmp/work"]
    script = f"""
tar xf tool.tar; chmod +x program; mkfifo pipe; ln -s /etc/passwd link; ln -s /etc folder
for name in {secrets} {others} {" ".join(kept)}; do mkdir -p $(dirname $name); echo b >> $name; done
"""
    watcher = copy_of(job, script, X509UserProxy="/home/me/grid", Environment="A=1 BEARER_TOKEN_FILE=./bearer")
    assert sorted(files_in(watcher)) == sorted(kept) and watcher.copy()["files/db"] == b"ab\n"
    contents = watcher.copy()["contents.txt"].decode()
    for reason in ("credentials (10)", "not regular (3)\n  folder\n  link\n  pipe\n", "only unpacked (6)", "  env/\n"):
        assert reason in contents


def test_a_declared_output_is_copied_whatever_its_mtime(job):
    give_inputs(job, table=b"a")
    assert files_in(copy_of(job, "cp -p table result", TransferOutput="result, table")) == ["result"]


def test_names_stay_text(job):
    names = ["a b", "tab\there", "back\\", "caf\udce9", "$(x) 'y'", "\x1b[31m", "-rf"]
    job.start_idle()
    for name in [*names, "two\nunlink x", "n" * 250]:
        job.append("x", name)
    watcher = job.watch_to_hold().until_state("stuck")
    assert sorted(files_in(watcher)) == sorted(names) and watcher["Problem"] is None
    contents = watcher.copy()["contents.txt"].decode()
    assert "names that chirp cannot send (2)" in contents and "\x1b" not in contents and "\nunlink" not in contents


def test_a_large_file_comes_in_parts_that_join_and_a_large_log_by_its_end(job, tmp_path):
    script = f"head -c {40 * MB} /dev/urandom > 'my model'; head -c {20 * MB} /dev/zero | tr '\\0' '\\n'"
    copy = copy_of(job, script).copy()
    assert len(copy["stdout"]) == 16 * MB and copy["stdout"].endswith(b"ready\n") and "files/my model" not in copy
    (tmp_path / "home/files").mkdir(parents=True)
    for name, data in copy.items():
        (tmp_path / "home" / name).write_bytes(data)
    subprocess.run("grep '^  cat ' contents.txt | sh", shell=True, cwd=tmp_path / "home", check=True)
    assert (tmp_path / "home/files/my model").read_bytes() == (job.sandbox / "my model").read_bytes()


@pytest.mark.parametrize(
    ("site", "own", "copied"),
    [
        ("", None, ["a", "b", "c"]),
        ("MaxCopyMegabytes = 300", -1, ["a", "b", "c", "huge"]),
        ("MaxCopyMegabytes = 2.5", 1000, ["a", "b"]),
        ("", 1, ["a"]),
        ("MaxCopyMegabytes = 0", None, []),
        ("MaxCopyMegabytes = 5 MB", None, ["a", "b", "c"]),
    ],
)
def test_the_limit_on_bytes(job, site, own, copied):
    script = "truncate -s 1k a; truncate -s 2M b; truncate -s 3M c; truncate -s 250M huge"
    watcher = copy_of(job, script, site, MaxTransferOutputMB=own)
    assert sorted({name.partition(".")[0] for name in files_in(watcher)}) == copied
    assert (b"past the limit" in watcher.copy()["contents.txt"]) == ("huge" not in copied)
    assert ("must be a plain number" in (watcher["Problem"] or "")) == ("MB" in site)


def test_the_limit_on_files_keeps_the_newest(job):
    watcher = copy_of(job, "mkdir a z; cd a; seq 1500 | xargs touch; sleep 0.05; echo half > ../z/result")
    assert len(files_in(watcher)) == limits.COPY_FILES and files_in(watcher)[0] == "z/result"
    assert b"1,000 files or 200 MB (501)" in watcher.copy()["contents.txt"]


@pytest.mark.parametrize("kind", ["spooled", "no file transfer"])
def test_a_job_whose_files_are_at_home_gets_only_the_post_mortem(job, kind):
    watcher = copy_of(job, "echo half > a", **{"StageInFinish": 5} if kind == "spooled" else {"Iwd": job.folder})
    assert list(watcher.copy()) == ["post-mortem.txt", "contents.txt"]


def test_a_dead_mount_in_the_sandbox_is_not_touched(job):
    mount = FuseMount(job.sandbox / "data", job.folder / "backing")
    try:
        job.start("echo half > result; exec sleep 600", mount.enter(job.sandbox)).settle("sleep")
        watcher = job.watch_to_hold(StallTimeout=None, ErrorPattern="FATAL")
        watcher.through = mount.enter(job.folder)
        mount.hang()
        job.append("FATAL\n")
        assert files_in(watcher.until_state("stuck")) == ["result"]
        assert b"not regular (1)\n  data\n" in watcher.copy()["contents.txt"]
    finally:
        mount.close()


def test_nothing_in_the_sandbox_changes(job):
    def look():
        return {path: (os.lstat(path)[:7], os.lstat(path).st_ctime_ns) for path in job.sandbox.rglob("*")}

    give_inputs(job, db=b"a", table=b"a")
    job.start("echo b >> db; mkfifo pipe; echo ready; echo woken > pipe").wait_for_output("ready")
    before = look()
    job.ad["TransferOutput"] = "db, pipe, never"
    job.watch_to_hold().until_state("stuck").states_for(1)
    assert look() == before and job.is_unharmed()
