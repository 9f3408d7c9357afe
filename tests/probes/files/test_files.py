import os

import pytest

from tests.support.jobs import Raw
from tests.support.mounts import Namespace


def notices(watcher, change):
    """Whether a change withdraws the verdict."""
    watcher.until_state("stuck")
    change()
    return watcher.next_tick().get("State") == "ok"


@pytest.mark.parametrize("name", ["out/a/b[1].dat", "out", "out/", "out/*/*.dat", "**/*.dat", "link", "{sandbox}/o?t"])
def test_files_folders_and_globs(job, name):
    (job.sandbox / "out/a").mkdir(parents=True)
    (job.sandbox / "link").symlink_to("out/a/../a")
    watcher = job.start_idle().watch(Files=name.format(sandbox=job.sandbox), FileTimeout=0.2)
    assert notices(watcher, lambda: job.append("appears", "out/a/b[1].dat"))
    assert watcher["FileMtime"] == int((job.sandbox / "out/a/b[1].dat").stat().st_mtime)
    assert not notices(watcher, lambda: job.append("x", "elsewhere.txt"))


@pytest.mark.parametrize("settings", [{"Files": "., *, .*", "FileTimeout": 0.2}, {"StallTimeout": 0.2}])
def test_our_files_and_htcondors_are_no_change(job, settings):
    (job.sandbox / "tmp/hsperfdata_user").mkdir(parents=True)
    job.start_idle().ad["UserLog"] = "/home/user/events"
    names = [".job.ad", ".machine.ad", ".update.ad", ".chirp.config", "events", "tmp/hsperfdata_user/1"]
    watcher = job.watch(**settings)
    assert not notices(watcher, lambda: [job.append("x", name) for name in names])
    assert notices(watcher, lambda: job.append("x", "tmp/work"))


def test_relative_name_is_followed_into_the_jobs_current_folder(job):
    job.start("mkdir run; cd run; exec sleep 600").settle("sleep")
    assert notices(job.watch(Files="out", FileTimeout=0.2), lambda: job.append("x", "run/out"))


def test_absolute_symlink_resolves_in_the_jobs_own_mounts(job):
    private = job.folder / "private"
    private.mkdir()
    (job.sandbox / "link").symlink_to(private / "beat")
    namespace = Namespace()
    try:
        namespace.run(f"mount -t tmpfs private {private}")
        watcher = job.start_idle(namespace.enter(job.sandbox)).watch(Files="link", FileTimeout=0.2)
        assert not notices(watcher, (private / "beat").touch)
        assert notices(watcher, lambda: namespace.run(f"touch {private}/beat"))
    finally:
        namespace.close()


def test_file_held_open_for_writing_is_a_sign_of_life(job):
    job.start("touch ../read; exec sleep 600 3> ../written 4< ../read").settle("sleep")
    watcher = job.watch(StallTimeout=0.2)
    assert not notices(watcher, lambda: job.append("x", "../read"))
    assert notices(watcher, lambda: job.append("x", "../written"))


@pytest.mark.parametrize(
    ("ad", "folder", "is_life"),
    [({}, ".", False), ({"Err": "/dev/null"}, ".", True), ({"StreamOut": True}, ".", True), ({}, "..", True)],
)
def test_any_write_is_life_where_the_output_cannot_be_seen(job, ad, folder, is_life):
    os.mkfifo(job.folder / "gate")
    job.start(f"exec 3<> ../gate; cd {folder}; while read -n1 <&3; do echo > /dev/null; done").settle("bash").ad.update(
        ad
    )
    watcher = job.watch(StallTimeout=0.2)
    assert notices(watcher, lambda: ((job.folder / "gate").write_text("x"), job.settle("bash"))) == is_life


def test_folder_that_cannot_be_read_is_unknown(job):
    (job.sandbox / "closed").mkdir(mode=0)
    watcher = job.start_idle().watch(Files=Raw('{"closed"}'), FileTimeout=0.1)
    assert watcher.states_for(0.5) == {"unknown"} and "Permission denied" in watcher["Problem"]
    (job.sandbox / "closed").chmod(0o700)
    assert watcher.until_state("stuck")["Problem"] is None
