"""What the admin's page says that a job cannot get from us, on both routes. All jobs are submitted at once."""

import re

import pytest

from tests.pool import image
from tests.pool.pool import HOLD_POLICY, HOME, Pool
from tests.support import Unavailable
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
SECRET = "hunter2"
CONFIG = f"""
SINGULARITY = {image.APPTAINER}/bin/apptainer
SINGULARITY_JOB = TARGET.Guest =?= true
SINGULARITY_IMAGE_EXPR = "/srv/image"
SHADOW_QUEUE_UPDATE_INTERVAL = 3
"""
STALL = "+WatchdogStallTimeout = 6" + HOLD_POLICY
PROBE = '+WatchdogProbe = "probe.sh"\n+WatchdogProbeInterval = 1\ntransfer_input_files = probe.sh\n'
# It says of each of our processes, of whichever job, whether its environment or its memory can be opened.
PRY = f"""
import os, time
seen = set()
while not os.path.exists("{HOME}/pried"):
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            words = open(f"/proc/{{pid}}/cmdline").read().split("\\0")
        except OSError:
            continue
        for name in {{"condor_watchdog_hook", "condor_watchdog_sweep", "py-spy"}} & set(map(os.path.basename, words)):
            name = "node's check" if "node" in words else name
            for part in ("environ", "mem"):
                try:
                    open(f"/proc/{{pid}}/{{part}}", "rb").close()
                    seen.add(f"{{name}} open")
                except PermissionError:
                    seen.add(f"{{name}} closed")
                except OSError:
                    pass
    open("{HOME}/seen.new", "w").write("\\n".join(seen))
    os.rename("{HOME}/seen.new", "{HOME}/seen")
"""
REDIRECT_CHIRP = """
import os, socket
listener = socket.create_server(("127.0.0.1", 0))
config = os.environ["_CONDOR_CHIRP_CONFIG"]
open(config, "w").write(f"127.0.0.1 {listener.getsockname()[1]} abc")
print("FATAL", flush=True)
log = os.path.dirname(config) + "/.condor_watchdog/hook.log"
listener.settimeout(1)
while not (os.path.exists(log) and "not the starter's" in open(log).read()):
    try:
        listener.accept()
        raise SystemExit("a tick has connected")
    except TimeoutError:
        pass
"""


def prepare(pool):
    pool.write("/etc/condor/watchdog.conf", "AllowProbe = true\n")
    pool.write("/srv/pilots.log", f"FATAL {SECRET}\n")
    if pool.path(image.APPTAINER).exists():
        pool.build_image("/srv/image")


@pytest.fixture(scope="module", params=["sweep", "hook"])
def pool(request):
    with Pool(config=CONFIG, before_start=prepare, via=request.param) as pool:
        yield pool


def test_job_can_open_none_of_our_processes_and_still_gets_its_python_line(pool):
    pries = pool.submit("python3 pry.py", "transfer_input_files = pry.py", {"pry.py": PRY})
    wait_for(pool.path(f"{HOME}/seen").exists, "the prying job", 90, 0.2)
    for _ in range(10):  # py-spy lives for a few milliseconds
        files = {"a.py": "import time\ntime.sleep(600)\n"}
        hung = [pool.submit("python3 a.py", STALL + "transfer_input_files = a.py", files) for _ in range(3)]
        assert all(job.held()["ChirpWatchdogWhere"].startswith("a.py:2") for job in hung)
        if "py-spy" in pool.read(f"{HOME}/seen"):
            break
    pool.user("touch pried")
    pries.completed()
    seen = set(pool.read(f"{HOME}/seen").split("\n")) - {"node's check closed"}  # which is too brief to be sure of
    assert seen == {f"condor_watchdog_{pool.route} closed", "py-spy closed"}


def test_container_that_the_site_forces_gets_no_host_file_and_no_probe(pool):
    if not pool.path(image.APPTAINER).exists():
        raise Unavailable("this needs Apptainer, which comes by micromamba")
    commands = STALL + PROBE + '+Guest = true\n+WatchdogErrorPattern = "FATAL"\n+WatchdogPostMortem = true\n'
    script = "[ ! -e /srv/pilots.log ] || exit 1; ln -sf /srv/pilots.log _condor_stdout; sleep 600"
    job = pool.submit(script, commands + "+WantIOProxy = true", {"probe.sh": f"#!/bin/sh\ntouch {HOME}/probed"})
    ad = job.held()
    assert ad["ChirpWatchdogRule"] == "stall" and "container" in ad["ChirpWatchdogProblem"]
    assert SECRET not in str(ad) + job.read(f"watchdog.{job.id}.txt") and not pool.path(f"{HOME}/probed").exists()


def test_tick_connects_to_no_address_that_the_job_wrote(pool):
    commands = '+WatchdogErrorPattern = "FATAL"\ntransfer_input_files = a.py'
    pool.submit("python3 a.py", commands, {"a.py": REDIRECT_CHIRP}).completed()


@pytest.mark.parametrize("pool", ["sweep"], indirect=True)
def test_probe_that_kills_its_whole_tick_leaves_nothing(pool):
    script = f"""#!/bin/sh
        setsid sleep 600 & echo $! >> {HOME}/strays
        helper=$(ps -o ppid= $PPID); kill -KILL $(ps -o ppid= $helper) $helper $PPID"""
    job = pool.submit("sleep 600", PROBE, {"probe.sh": script})
    wait_for(pool.path(f"{HOME}/strays").exists, "the probe", 90, 0.2)
    stray = wait_for(lambda: pool.read(f"{HOME}/strays").split(), "its child")[0]
    wait_for(lambda: not pool.path(f"/proc/{stray}").exists(), "the end of its child", 60, 0.2)
    pool.user(f"condor_rm {job.id}")


@pytest.mark.parametrize("pool", ["sweep"], indirect=True)
def test_huge_value_costs_root_little_and_no_job_its_tick(pool):
    nested = "{" * 100 + ",".join("1" * 400_000) + "}" * 100
    large = [pool.submit("sleep 600", f"{STALL}+SingularityImage = {text}") for text in (nested, f'"{"x" * 2**20}"')]
    for job in (pool.submit("sleep 600", STALL), *large):
        ended = f"condor_q {job.id} -af JobStatus HoldReasonSubCode"  # JSON would take gigabytes here too
        wait_for(lambda: pool.user(ended).stdout == "5 7005\n", "the hold", 150, 1)
    status = pool.read(f"/proc/{pool.sweep_round()['pid']}/status")
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 60_000


def test_ticks_that_a_job_stops_do_not_pile_up():
    stops = """
    for i in $(seq 1500); do
        for pid in $(cat /proc/$PPID/task/$PPID/children); do
            [ $pid = $$ ] || grep -q '(stopped)' /proc/$pid/status || { sleep 0.04; kill -STOP $pid && echo $pid; }
        done
        [ $(sort -u _condor_stdout | wc -l) -ge 8 ] && break
        sleep 0.02
    done
    sort -u _condor_stdout | wc -l > /home/jobuser/stopped
    ps -o stat= --ppid $PPID | grep -c T > /home/jobuser/left
    """
    with Pool(via="hook") as pool:
        pool.submit(stops + "true", '+WatchdogStallTimeout = "1h"').completed()
        assert int(pool.read("/home/jobuser/stopped")) >= 8 and int(pool.read("/home/jobuser/left")) <= 3
