"""The sweep under a real master: jobs that misbehave, and what can happen to a daemon. The later tests are in order."""

import re

import pytest

from tests.pool import image
from tests.pool.glidein import start_glidein
from tests.pool.pool import HOLD_POLICY, HOME, RUNNING, Pool, ended_well
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
CONFIG = """
SHADOW_QUEUE_UPDATE_INTERVAL = 3
MASTER_BACKOFF_CONSTANT = 1
MASTER_NEW_BINARY_DELAY = 1
START = (TARGET.OnGlidein =?= true) == $(IS_GLIDEIN:false)
STARTD_JOB_ATTRS = Barred
"""
SITE_FILE = 'AllowProbe = Owner == "jobuser" && Barred =!= true\n'
LOG = "/var/log/condor/WatchdogLog"
STALL = "+WatchdogStallTimeout = 6" + HOLD_POLICY
PATIENT = '+WatchdogStallTimeout = "1h"' + HOLD_POLICY
PROBE = PATIENT + '+WatchdogProbe = "probe.sh"\n+WatchdogProbeInterval = 1\ntransfer_input_files = probe.sh\n'
HANG = "sleep 600"
WORK_UNTIL_TOLD = f"until [ -e {HOME}/go ]; do echo working $((i += 1)); sleep 1; done"
SPOILED_ADS = {
    "No such file": "true",
    "no plain file": "mkfifo .job.ad",
    "is no plain file": "ln -s /root/secret/ad .job.ad",
    "larger than": "truncate -s 100G .job.ad",
    "no job ad": "echo nonsense > .job.ad",
}
SPOILED_FOLDERS = ("ln -s /root/secret", "mkfifo", "truncate -s 100G")
STATE = '"${_CONDOR_CHIRP_CONFIG%/*}/.condor_watchdog"'
# A probe's parent is a helper of the forked tick.
INSPECT_TICK = """#!/bin/sh
field() { sed -n "s/^$1:\\s*\\(.*\\)/$1 = \\"\\1\\"/p" /proc/$PPID/status | tr '\\t' ' '; }
field Uid; field Gid; field Groups; field CapPrm
cat /proc/$PPID/environ > /dev/null 2>&1 && echo Open = true || echo Open = false
"""


def prepare(pool):
    pool.write("/etc/condor/watchdog.conf", SITE_FILE)
    pool.root("mkdir -m 700 /root/secret; printf 'MyType = \"Job\"\\nWatchdogSecret = 1\\n' > /root/secret/ad")
    pool.root("usermod --append --groups users jobuser")


@pytest.fixture(scope="module")
def pool():
    with Pool(config=CONFIG, before_start=prepare, via="sweep") as pool:
        yield pool


@pytest.fixture(scope="module")
def jobs(pool):
    def forging(name, commands):
        """It takes the attribute out of its ad, and only then lets its probe be seen to run."""
        script = f"sed -i '/^{name} /d' .job.ad; touch {HOME}/forged{name}; {HANG}"
        return pool.submit(script, PROBE + commands, {"probe.sh": "#!/bin/sh\necho Ran = true"})

    slow_probe = f"#!/bin/sh\necho >> {HOME}/slow_probes; exec sleep 600"
    return {
        "slow tick": pool.submit(HANG, PROBE, {"probe.sh": slow_probe}),
        "hung": pool.submit(HANG, STALL),
        "inspects": pool.submit(HANG, PROBE, {"probe.sh": INSPECT_TICK}),
        "Barred": forging("Barred", "+Barred = true"),
        "SingularityImage": forging("SingularityImage", '+SingularityImage = "/srv/image"'),
        **{why: pool.submit(f"rm -f .job.ad; {spoil}; {HANG}", PATIENT) for why, spoil in SPOILED_ADS.items()},
        **{
            spoil: pool.submit(f"until rm -rf {STATE} && {spoil} {STATE}; do :; done; {HANG}", STALL)
            for spoil in SPOILED_FOLDERS
        },
    }


def sweep_pid(pool):
    return wait_for(lambda: pool.sweep_round().get("pid"), "the sweep", 60, 0.2)


def test_a_tick_that_hangs_delays_no_other_and_gets_no_company(pool, jobs):
    wait_for(pool.path(f"{HOME}/slow_probes").exists, "the slow probe", 60, 0.2)
    pool.await_rounds(3)
    assert pool.read(f"{HOME}/slow_probes") == "\n"
    assert jobs["hung"].held()["ChirpWatchdogRule"] == "stall"
    pool.user(f"condor_rm {jobs['slow tick'].id}")


def test_a_tick_has_the_jobs_rights_alone_and_the_job_cannot_look_into_it(pool, jobs):
    ad = jobs["inspects"].wait(lambda ad: "ChirpWatchdogProbeOpen" in ad, "the probe's values")
    uid, gid, groups = (pool.root(f"id {flag} jobuser").stdout.split() for flag in ("-u", "-g", "-G"))
    assert (ad["ChirpWatchdogProbeUid"].split(), ad["ChirpWatchdogProbeGid"].split()) == (uid * 4, gid * 4)
    assert sorted(ad["ChirpWatchdogProbeGroups"].split()) == sorted(groups)
    assert (int(ad["ChirpWatchdogProbeCapPrm"], 16), ad["ChirpWatchdogProbeOpen"]) == (0, False)


@pytest.mark.parametrize(("name", "why"), [("Barred", "AllowProbe"), ("SingularityImage", "container")])
def test_a_job_gains_no_probe_by_rewriting_its_ad(pool, jobs, name, why):
    wait_for(pool.path(f"{HOME}/forged{name}").exists, "the forgery", 60, 0.2)
    pool.await_rounds(4)
    ad = jobs[name].wait(lambda ad: "ChirpWatchdogState" in ad, "a report")
    assert why in ad["ChirpWatchdogProblem"] and "ChirpWatchdogProbeRan" not in ad


@pytest.mark.parametrize("why", SPOILED_ADS)
def test_a_job_without_its_ad_is_unknown(jobs, why):
    ad = jobs[why].wait(lambda ad: why in (ad.get("ChirpWatchdogProblem") or ""), "the problem")
    assert (ad["ChirpWatchdogState"], ad["JobStatus"]) == ("unknown", RUNNING)
    assert ".job.ad" in ad["ChirpWatchdogProblem"] and "Secret" not in ad["ChirpWatchdogProblem"]
    assert f"JobCurrentStartDate == {ad['JobCurrentStartDate']}" in ad["ChirpWatchdogCurrent"]


@pytest.mark.parametrize("spoil", SPOILED_FOLDERS)
def test_a_spoiled_state_folder_is_replaced_and_leads_nowhere(pool, jobs, spoil):
    assert jobs[spoil].held()["ChirpWatchdogRule"] == "stall"
    assert pool.root("ls -A /root/secret").stdout == "ad\n"


def test_a_forged_pid_gets_no_tick(pool, jobs):
    """The forger's starter waits for its deferral time, and so never corrects the pid."""
    victim = pool.root(f"condor_status -af JobPid -constraint 'JobId == \"{jobs['inspects'].id}\"'").stdout.strip()
    waits = "deferral_time = time() + 3000\ndeferral_prep_time = 6000\n"
    forgers = [pool.submit("true", f"{STALL}{waits}+JobPid = {pid}") for pid in (1, int(victim))]
    for job in forgers:
        wait_for(lambda: re.search(rf"#{job.id}#\d+ gets no tick for now", pool.read(LOG)), "the refusal", 90, 0.5)
    pool.await_rounds(2)
    assert not any(name.startswith("ChirpWatchdog") for job in forgers for name in job.ad())
    pool.user("condor_rm -all")


def test_glidein_holds_a_hung_job_without_root(pool):
    start_glidein(pool)
    commands = STALL + "+OnGlidein = true\nrequirements = HasWatchdog"
    hung, healthy = pool.submit(HANG, commands), pool.submit("for i in $(seq 15); do echo $i; sleep 1; done", commands)
    assert hung.held()["LastRemoteHost"].endswith("@ep2") and ended_well(healthy.completed())
    sweep = pool.sweep_round(f"{HOME}/glidein/log/condor")["pid"]
    assert pool.root(f"ps -o user= {sweep}").stdout == "jobuser\n"
    pool.root(f"kill -QUIT $(cat {HOME}/glidein/pid)")
    wait_for(lambda: not pool.path(f"/proc/{sweep}").exists(), "the end of the glidein's sweep", 60, 0.2)


def test_root_without_the_right_to_trace_as_in_a_container_finds_the_sandbox(pool):
    sweep, earlier = "/usr/local/bin/condor_watchdog_sweep", sweep_pid(pool)
    pool.write("/usr/local/bin/limited", f"#!/bin/sh\nexec setpriv --bounding-set=-sys_ptrace {sweep}\n", 0o755)
    pool.root("echo 'WATCHDOG = /usr/local/bin/limited' > /etc/condor/condor_config.local; condor_reconfig")
    wait_for(lambda: pool.read(LOG).count(f"Started as pid {earlier} ") == 2, "the handing over", 60, 0.2)
    assert not int(re.search(r"CapEff:\s*(\w+)", pool.read(f"/proc/{earlier}/status"))[1], 16) & 1 << 19
    assert pool.submit(HANG, STALL).held()["ChirpWatchdogRule"] == "stall"
    pool.root("rm /etc/condor/condor_config.local")  # the next reconfig takes the wrapper out


def test_it_follows_a_reconfig_and_outlives_the_startd(pool):
    pid = sweep_pid(pool)
    pool.root("echo 'WATCHDOG_INTERVAL = 2 * 1' > /etc/condor/config.d/50-interval.conf; condor_reconfig")
    wait_for(lambda: pool.sweep_round()["interval"] == 2, "the new interval", 60, 0.2)
    pool.root("condor_off -fast -daemon startd")
    wait_for(lambda: pool.sweep_round()["problem"], "the startd's absence", 60, 0.2)
    assert "The sweep ticks no job" in pool.root("condor_watchdog doctor", check=False).stdout
    pool.root("condor_on -daemon startd")
    assert pool.submit(HANG, STALL).held()["ChirpWatchdogRule"] == "stall"
    assert sweep_pid(pool) == pid


def test_killing_it_or_removing_and_upgrading_its_package_harms_no_job(pool):
    healthy = pool.submit(WORK_UNTIL_TOLD, STALL + '+WatchdogErrorPattern = "FATAL"')
    healthy.wait(lambda ad: ad.get("ChirpWatchdogState") == "ok", "the first report")
    pid = sweep_pid(pool)
    pool.root(f"kill -STOP {pid}")
    assert "stopped by a signal" in pool.root("condor_watchdog doctor", check=False).stdout
    later = healthy.ad()["ServerTime"] + 8
    healthy.wait(lambda ad: ad["ServerTime"] > later, "more than a timeout without ticks")
    pool.root(f"kill -KILL {pid}")
    wait_for(lambda: sweep_pid(pool) != pid, "the next sweep", 90, 0.2)
    pid = sweep_pid(pool)

    pool.root(f"{image.VENV}/bin/pip uninstall -qy htcondor-watchdog")
    newcomer, hung = pool.submit(WORK_UNTIL_TOLD, STALL), pool.submit(HANG, STALL)
    assert "sleep" in hung.held()["HoldReason"]  # by the code that the sweep has kept
    pool.root(f"{image.VENV}/bin/pip install -q --no-index --no-deps {pool.wheel}")
    wait_for(lambda: pool.read(LOG).count(f"Started as pid {pid} ") == 2, "the new code's start", 60, 0.2)
    pool.await_rounds(2)
    pool.user("touch go")
    for job in (healthy, newcomer):
        ad = job.completed()
        assert ended_well(ad) and ad["NumJobStarts"] == 1


def test_it_ends_with_a_master_that_is_killed(pool):
    pid = sweep_pid(pool)
    pool.root(f"kill -KILL $(ps -o ppid= {pid})")
    wait_for(lambda: pool.read(LOG).endswith("Ended by SIGTERM.\n"), "the sweep's end", 60, 0.2)
