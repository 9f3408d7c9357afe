"""For each shape of job, a healthy one completes and a hung one is held. One pool runs them all at once."""

import pytest

from tests.pool import image
from tests.pool.pool import SUSPENDED, Pool, ended_well, on_first_run
from tests.support import Unavailable
from tests.support.cgroups import own_cgroup

pytestmark = pytest.mark.pool
TIMEOUT = 8
HOLD = "WatchdogAction = hold\n"
STALL = f"WatchdogStallTimeout = {TIMEOUT}\n{HOLD}"
CPU = f"WatchdogCpuTimeout = {TIMEOUT}\n{HOLD}"
HANG = "sleep 600"
SECONDS = 2 * TIMEOUT + 8  # long enough for a wrong verdict to arrive
PRINT = f"for i in $(seq {SECONDS}); do echo $i; sleep 1; done"
ORPHAN = f"(cd /; setsid timeout {2 * SECONDS} sha256sum /dev/zero &); sleep {SECONDS}"
IMAGE = "/srv/image"
CONFIG = f"""
SINGULARITY = {image.APPTAINER}/bin/apptainer
SINGULARITY_TARGET_DIR = /srv
START = (TARGET.OnSecond =?= true) == ($(IS_SECOND:false))
USER_JOB_WRAPPER = /usr/local/bin/wrapper
SHADOW_QUEUE_UPDATE_INTERVAL = 3
SCHEDD_JOB_QUEUE_LOG_FLUSH_DELAY = 0
"""
# HTCondor's own cgroup support would change the host's hierarchy, so a wrapper does what it would.
WRAPPER = """#!/bin/sh
group=/sys/fs/cgroup/unified/$$
[ -z "$OWN_CGROUP" ] || { mkdir $group && echo $$ > $group/cgroup.procs; } || exit 1
exec "$@"
"""


def watch_file(name):
    return f"WatchdogFiles = {name}\nWatchdogFileTimeout = {TIMEOUT}\n{HOLD}"


def writes(name, times=SECONDS):
    return f"for i in $(seq {times}); do echo $i > {name}; sleep 1; done"


CONTAINER = f"container_image = {IMAGE}/\ntransfer_container = false\n"
BEAT = "/srv/scratch/beat"  # from 25.4 on, the job may write only in this part of its sandbox
FIRST_BEAT = f"mkdir -p /srv/scratch; touch {BEAT}"
CHECKPOINTS = "checkpoint_exit_code = 85\ntransfer_checkpoint_files = count\ntransfer_output_files = count\n"
# The sweep can learn of each of these short runs only when it is over, so a job needs a long last one to be judged.
RESTART = 'echo >> count; echo started; [ "$(wc -l < count)" -ge 4 ] || { sleep 5; exit 85; }'
# Its children's CPU shows nowhere but in the cgroup.
UNWAITED = f"""exec python3 -c "
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range({SECONDS * 3}):
    if os.fork() == 0:
        while time.process_time() < 0.1: pass
        os._exit(0)
    time.sleep(1 / 3)
" """
POLLS_CARELESSLY = 'exec python3 -c "import signal as s, time\ns.signal(17, s.SIG_IGN)\nwhile True: time.sleep(0.5)"'

# name: (submit commands, healthy script, hung script, rule)
SHAPES = {
    "file transfer": (STALL, PRINT, HANG, "stall"),
    "no file transfer": (STALL + "should_transfer_files = NO", PRINT, HANG, "stall"),
    "streamed output": (STALL + "stream_output = true\nstream_error = true", PRINT, f"echo a; {HANG}", "stall"),
    "private tmp": (watch_file("/tmp/beat"), writes("/tmp/beat"), f"{writes('/tmp/beat', 2)}; {HANG}", "file"),
    "busy orphan": (CPU, ORPHAN, f"(setsid {HANG} &); {HANG}", "cpu"),
    "pid namespace": (STALL + "+OnSecond = true", f"[ $$ -lt 9 ] || exit 1; {ORPHAN}", HANG, "stall"),
    "own cgroup": (CPU + "environment = OWN_CGROUP=1", UNWAITED, POLLS_CARELESSLY, "cpu"),
    "container": (CONTAINER + watch_file(BEAT), f"{FIRST_BEAT}; {writes(BEAT)}", f"{FIRST_BEAT}; {HANG}", "file"),
    "container's processes": (CONTAINER + STALL, writes("beat"), HANG, "stall"),
    "checkpoints": (CHECKPOINTS + STALL, f"{RESTART}; {PRINT}", f"{RESTART}; {HANG}", "stall"),
}
EVICTED = on_first_run("$1", f"{PRINT}; {PRINT}")


def prepare(pool):
    pool.write("/usr/local/bin/wrapper", WRAPPER, 0o755)
    if pool.path(image.APPTAINER).exists():
        pool.build_image(IMAGE)


@pytest.fixture(scope="module")
def cgroup():
    try:
        with own_cgroup() as folder:
            yield folder
    except Unavailable:
        yield ""


@pytest.fixture(scope="module")
def pool(cgroup):
    with Pool(("execute", "access"), CONFIG, prepare, cgroup) as pool:
        pool.add_execute_point(USE_PID_NAMESPACES="true", IS_SECOND="true")
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    jobs = {
        ("suspended", "healthy"): pool.submit(PRINT, STALL),
        ("suspended", "hung"): pool.submit(f"{PRINT}; {HANG}", STALL),
        ("evicted", "healthy"): pool.submit(EVICTED + PRINT, STALL + "arguments = first"),
        ("evicted", "hung"): pool.submit(EVICTED + HANG, STALL + "arguments = second"),
    }
    for name, (commands, healthy, hung, _) in SHAPES.items():
        jobs[name, "healthy"], jobs[name, "hung"] = pool.submit(healthy, commands), pool.submit(hung, commands)
        if name == "file transfer":
            _disturb(pool, jobs)
    return jobs


def _disturb(pool, jobs):
    for kind in ("healthy", "hung"):
        for name, command in (("suspended", "condor_suspend"), ("evicted", "condor_vacate_job")):
            jobs[name, kind].wait(lambda ad: ad.get("ChirpWatchdogState") == "ok", "the first report")
            pool.user(f"{command} {jobs[name, kind].id}")


def need(shape, pool, cgroup):
    if shape.startswith("container") and not pool.path(image.APPTAINER).exists():
        raise Unavailable("Apptainer comes from conda-forge, which needs micromamba")
    if shape == "own cgroup" and not cgroup:
        raise Unavailable("this machine allows no cgroup; tests/linux has a recorded one")


def test_a_long_suspension_is_no_hang(pool, jobs):
    suspended = [jobs["suspended", "healthy"], jobs["suspended", "hung"]]
    for job in suspended:
        job.wait(lambda ad: ad.get("ChirpWatchdogState") == "paused", "the pause")
    for job in suspended:
        job.wait(lambda ad: ad["ServerTime"] - ad["LastSuspensionTime"] > 2 * TIMEOUT, "two timeouts")
        assert job.ad()["JobStatus"] == SUSPENDED
        pool.user(f"condor_continue {job.id}")


@pytest.mark.parametrize("shape", [*SHAPES, "suspended", "evicted"])
def test_healthy_job_completes(pool, cgroup, jobs, shape):
    need(shape, pool, cgroup)
    ad = jobs[shape, "healthy"].completed()
    assert ended_well(ad), ad.get("ChirpWatchdogProblem")
    assert ad["NumJobMatches"] == 1 + (shape == "evicted")


@pytest.mark.parametrize("shape", [*SHAPES, "suspended", "evicted"])
def test_hung_job_is_held(pool, cgroup, jobs, shape):
    need(shape, pool, cgroup)
    ad = jobs[shape, "hung"].held()
    assert ad["ChirpWatchdogRule"] == (SHAPES[shape][3] if shape in SHAPES else "stall")
    assert ad["HoldReason"].startswith(ad["ChirpWatchdogReason"] + ". Held by the watchdog")
    assert "sleep" in ad["HoldReason"]
    assert ad["NumJobMatches"] == 1 + (shape == "evicted")
    if ad["ChirpWatchdogRule"] == "file":
        assert ad["HoldReason"].startswith("No change to /")  # it was found, under the job's name for it


def test_checkpointing_job_hung_only_after_its_restarts(jobs):
    assert jobs["checkpoints", "hung"].held()["CheckpointNumber"] == 2
