"""What is new in a file, by the real hook. The test writes the files, so each tick sees exactly one change."""

import os
import shutil
import sys
import tempfile

import pytest

from condor_watchdog.probes.base import Observations, ProbeContext
from condor_watchdog.probes.files import writes
from condor_watchdog.probes.files.digests import Growth
from condor_watchdog.probes.files.probes import ChangeReading, FileChangeProbe
from condor_watchdog.probes.logs import new_output
from condor_watchdog.probes.processes.probe import ProcessProbe, ProcessReading
from condor_watchdog.probes.processes.sample import JobSample
from condor_watchdog.probes.processes.usage import Activity
from tests.support import Unavailable
from tests.support.waiting import wait_for


@pytest.fixture
def watcher(job):
    watcher = job.start_idle().watch(IdleTimeout=0.3)

    def repeat():
        for name in ("_condor_stdout", "beat.log"):
            job.append("waiting\n", name)
        return watcher["State"] == "stuck"

    watcher.until(repeat).next_tick()
    return watcher


@pytest.mark.parametrize(
    ("data", "is_new"),
    [
        ("waiting\n" * 300, False),
        ("\x1b[1mwaiting\x1b[0m\r\n\n", False),
        ("\rwaiting\rwaiting", False),
        ("waiting\n" * 300 + "done\n" + "waiting\n" * 100, True),
        (".", True),
        ("waiting\n\0", True),
        ("waiting\n" * 400_000, False),
        ("waiting\n" * 200_000 + "done\n" + "waiting\n" * 200_000, True),
    ],
    ids=range(8),
)
def test_appended(watcher, data, is_new):
    watcher.job.append(data, "beat.log")
    watcher.next_tick()
    assert watcher["State"] == ("ok" if is_new else "stuck")


@pytest.mark.parametrize("change", ["touch", "rewrite", "rewrite longer", "remove", "create"])
def test_any_other_change_is_work(watcher, change):
    log = watcher.job.sandbox / "beat.log"
    {
        "touch": log.touch,
        "rewrite": lambda: log.write_text("waiting\n"),
        "rewrite longer": lambda: log.write_text(log.read_text().upper() + "waiting\n"),
        "remove": log.unlink,
        "create": log.with_name("result").touch,
    }[change]()
    assert watcher.next_tick()["State"] == "ok"


@pytest.mark.parametrize(("settings", "state"), [({}, "stuck"), ({"Files": "build.lock"}, "ok")])
def test_touching_a_lock_file_is_work_only_if_it_is_watched(job, settings, state):
    job.start("echo $$ > build.lock; while true; do touch build.lock; echo waiting; sleep 0.3; done")
    watcher = job.watch(IdleTimeout=1, **settings)
    assert watcher.until_state("stuck") if state == "stuck" else watcher.states_for(6) == {"ok"}


def test_more_logs_than_are_followed_is_a_problem(job):
    watcher = job.start_idle().watch(IdleTimeout="1h")
    for _ in range(3):
        for number in range(200):
            job.append("waiting\n", f"{number}.log")
        watcher.next_tick()
    assert "more than 128 files" in watcher["Problem"]


def test_a_line_is_known_only_in_its_own_file(watcher):
    watcher.job.append("waiting\n", "_condor_stderr")
    assert watcher.next_tick()["State"] == "ok"


def test_rows_of_dots_that_wrap_between_slow_ticks_are_work(job):
    watcher = job.start_idle().watch(IdleTimeout=0.3)
    for _ in range(10):
        job.append("...\n" + "......\n" * 3 + "...")
        watcher.next_tick()
        assert watcher["State"] == "ok"


def test_lines_that_cannot_be_read_are_work(job):
    job.ad["StreamOut"] = True
    job.start("while true; do echo waiting; sleep 0.1; done > /dev/null")
    assert job.watch(IdleTimeout=0.5).states_for(2) == {"ok"}


def test_repeats_are_seen_though_the_other_stream_is_dev_null(job):
    job.ad["Err"] = "/dev/null"
    assert job.start("while true; do echo waiting; sleep 0.3; done").watch(IdleTimeout=1).until_state("stuck")


@pytest.mark.parametrize(("target", "is_work"), [("| cat > /dev/null", False), (">> rows", True)])
def test_childrens_writes_outside_the_scratch_folder(job, target, is_work):
    (job.folder / "shared").mkdir()
    watcher = job.start(f"cd ../shared; while true; do date {target}; sleep 0.5; done").watch(IdleTimeout=2)
    assert watcher.states_for(5) == {"ok"} if is_work else watcher.until_state("stuck")


def test_state_is_bounded_and_keeps_no_text(job):
    watcher, sizes = job.start_idle().watch(IdleTimeout="1h"), []
    for tick in range(12):
        for log in range(10):
            job.append("".join(f"secret {tick}{line}\n" for line in range(35)), f"{(tick // 2 * 10 + log) % 70}.log")
        watcher.next_tick()
        sizes.append((watcher.state_folder / "state.json").stat().st_size)
    assert sizes[-1] < 40_000 and "secret" not in (watcher.state_folder / "state.json").read_text()


@pytest.mark.parametrize("page", [4096, 65536])
@pytest.mark.parametrize(("pages", "is_new"), [(10, False), (1000, True)])
def test_pages_that_a_heartbeat_dirties_are_no_work_whatever_their_size(monkeypatch, page, pages, is_new):
    """A line every 30 s dirties its file's last page anew each time."""
    monkeypatch.setattr(writes, "PAGE_BYTES", page)
    activity, readings = Activity(), Observations()
    activity.traffic.written = activity.traffic.into_files = 300
    activity.traffic.dirtied = pages * page
    grown = [Growth("log", "log", "1", 0, 300, 0)]
    readings.by_probe = {
        FileChangeProbe: ChangeReading(True, grown=grown),
        ProcessProbe: ProcessReading(JobSample(), activity=activity),
    }
    context = ProbeContext(None, None, None, readings)
    context.seconds = 300
    assert new_output._written_elsewhere(context, 300, new_output.NewOutputState()) == (0, is_new)


WAKES_ITSELF = """
import os, sys, time
reading, writing = os.pipe()
while True:
    os.write(writing, b"x"), os.read(reading, 1)
    os.write(1, b"no task yet\\n" * 170)  # so that it keeps dirtying a new page
    for path in sys.argv[1:]:
        open(path, "a").write(f"{time.time()}\\n")
    time.sleep(0.5)
"""


def test_an_event_loop_that_wakes_itself_writes_to_no_other_file(job):
    watcher = job.start([sys.executable, "-c", WAKES_ITSELF]).watch(IdleTimeout=2)
    assert "only repeats itself" in watcher.until_state("stuck")["Reason"]


def test_its_rows_in_a_file_elsewhere_are_still_work(job):
    watcher = job.start([sys.executable, "-c", WAKES_ITSELF, job.folder / "rows"]).watch(IdleTimeout=2)
    assert watcher.states_for(8) == {"ok"}


def test_a_line_that_repeats_between_the_counters_and_the_files_is_never_new(job):
    """The log is on a tmpfs, since a disk now and then charges a writer with more dirty pages than its lines take."""
    repeats = '$| = 1; while (1) { print "lock not acquired\\n"; select undef, undef, undef, 0.005 }'
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as log:
        os.chmod(log.name, 0o666)
        job.start(f"exec perl -e '{repeats}' >> {log.name}")
        wait_for(lambda: os.path.getsize(log.name), "a line")
        watcher = job.watch(IdleTimeout="1h")
        watcher.interval = 0.5
        watcher.states_for(8)
    lines = watcher.state()["execution"]["journal"]["lines"][2:]
    assert any(f"output in {log.name}" in line for line in lines)
    assert not [line for line in lines if "out of sight" in line]


@pytest.mark.parametrize("folder", [".", "/dev/shm"])
def test_a_deleted_file_that_stays_empty_is_no_file(job, folder):
    if not shutil.which("parallel"):
        raise Unavailable("this needs GNU parallel")
    job.start(f"HOME=$PWD TMPDIR={folder} parallel --will-cite sleep ::: 600").settle("sleep")
    watcher = job.watch(Timeout=6)
    watcher.interval = 2
    assert watcher.until_state("stuck")


def test_one_that_grows_is_work(job):
    job.start("exec 3> rows; rm rows; for ((i = 0; ; i++)); do echo $i >&3; read -t 0.2 <> <(:); done")
    assert job.watch(Timeout=1).states_for(4) == {"ok"}
