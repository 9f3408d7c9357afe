"""Ticks by either route under a real starter, with the execute point's file alone. All jobs are submitted at once."""

import re

import pytest

from tests.pool.pool import COMPLETED, HELD, HOLD_POLICY, Pool, ended_well, on_first_run
from tests.released.names import CODES

pytestmark = pytest.mark.pool
EXAMPLES = ("file", "error", "cpu", "syscall")
AWKWARD_LINE = 'FATAL "x" in C:\\tmp\\'
STALL = '+WatchdogStallTimeout = "6s"' + HOLD_POLICY
ERROR = '+WatchdogErrorPattern = "FATAL"' + HOLD_POLICY
WORK = "for i in $(seq 16); do echo $i | tee result; sleep 1; done"
# The hook logs a verdict once the starter has it.
HOOK_LOG = '"${_CONDOR_CHIRP_CONFIG%/*}/.condor_watchdog/hook.log"'
AWAIT_VERDICT = f'until grep -s "State: stuck" {HOOK_LOG} >&2; do sleep 0.05; done'
EXIT_AFTER_A_TICK = f"echo FATAL; {AWAIT_VERDICT}"
# A verdict that reaches the shadow before it has counted the completion may hold the job, also once ExitCode is set.
# HTCondor guarantees only that the count has risen at its last look at the policy, so this policy acts only then.
HAS_EXITED = "NumJobCompletions > 0"
HOLD_AT_EXIT = f"\nperiodic_hold = {HAS_EXITED} && ChirpWatchdogStuck\n"


@pytest.fixture(scope="module", params=["hook", "sweep"])
def pool(request):
    with Pool(via=request.param) as pool:
        yield pool


def submit_with_own_policy(pool, example):
    """An example as it is written for an access point that does not have the watchdog."""
    folder = pool.copy_examples()
    text = re.sub(r"(?m)^WatchdogAction.*", HOLD_POLICY, pool.read(f"{folder}/{example}"))
    pool.write(f"{folder}/{example}", re.sub(r"(?m)^(Watchdog\w+) *= (.*)", r'+\1 = "\2"', text))
    return pool.submit_file(folder, example)


@pytest.fixture(scope="module")
def jobs(pool):
    print_line = f"printf '%s\\n' '{AWKWARD_LINE}'; sleep 600"
    return {
        **{
            name: submit_with_own_policy(pool, f"{name}.sub")
            for name in (*EXAMPLES, "stall", "recent_cpu", "only_where_watched")
        },
        "hangs once": pool.submit(on_first_run("hung", "sleep 600") + WORK, STALL),
        "fails once": pool.submit(
            on_first_run("erred", "echo FATAL; sleep 600") + WORK,
            ERROR + "+WantRemoteUpdates = true\nshould_transfer_files = NO",
        ),
        "macro in its log": pool.submit(
            on_first_run("failed", "echo 'FATAL $$(NoSuchAttribute)'; sleep 600") + WORK, ERROR
        ),
        "exits after its error": pool.submit(EXIT_AFTER_A_TICK, ERROR + HOLD_AT_EXIT),
        "recovers and exits": pool.submit(
            AWAIT_VERDICT,
            '+WatchdogFiles = "never"\n+WatchdogFileTimeout = 3' + HOLD_AT_EXIT,
        ),
        "exits with much output": pool.submit(
            f"truncate -s 1G big; {EXIT_AFTER_A_TICK}",
            ERROR + HOLD_AT_EXIT + 'transfer_output_remaps = "big = /dev/null"',
        ),
        "exits once the shadow has the verdict": pool.submit(
            EXIT_AFTER_A_TICK, ERROR + HOLD_AT_EXIT + "+WantRemoteUpdates = true"
        ),
        "healthy": pool.submit(WORK, STALL),
        "unwatched": pool.submit(WORK, ""),
        "awkward line": pool.submit(print_line, ERROR),
        "awkward line at once": pool.submit(print_line, ERROR + "+WantRemoteUpdates = true"),
        "traps the hold": pool.submit("trap 'exit 0' TERM; sleep 600 & wait", STALL),
        "bad setting": pool.submit(WORK, '+WatchdogStallTimout = "1s"' + HOLD_POLICY),
    }


@pytest.mark.parametrize("rule", [*EXAMPLES, "stall"])
def test_example_is_held_with_its_subcode_and_reason(jobs, rule):
    ad = jobs[rule].held()
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"], ad["ChirpWatchdogRule"]) == (3, CODES[rule], rule)
    assert ad["HoldReason"] == ad["ChirpWatchdogReason"]
    assert "WantRemoteUpdates" not in ad and "HookKeyword" not in ad


def test_policy_on_a_measurement(jobs):
    ad = jobs["recent_cpu"].wait(lambda ad: ad["JobStatus"] == HELD, "the hold")
    assert ad["HoldReason"].startswith("Only ") and ad["HoldReason"].endswith(" cores in use")


def test_execute_point_advertises_the_hook(pool, jobs):
    assert set(pool.root("condor_status -af HasWatchdog").stdout.split()) == {"true"}
    assert jobs["only_where_watched"].held()["ChirpWatchdogRule"] == "stall"


def test_released_jobs_run_to_their_end(pool, jobs):
    released = [jobs["hangs once"], jobs["fails once"], jobs["macro in its log"]]
    for job in released:
        job.held()
        pool.user(f"condor_release {job.id}")
    for job in released:
        ad = job.completed(holds=1)
        assert (ad["NumJobMatches"], ad["ChirpWatchdogStuck"]) == (2, False)
        assert ad.get("ChirpWatchdogReason") is ad.get("ChirpWatchdogLogMatch") is None


@pytest.mark.parametrize(
    "name",
    ["exits after its error", "recovers and exits", "exits with much output", "exits once the shadow has the verdict"],
)
def test_job_that_exits_just_after_a_verdict_completes(jobs, name):
    ad = jobs[name].completed()
    assert ad["NumJobCompletions"] == 1
    assert "State: stuck" in jobs[name].read("err")  # the starter had the verdict before the job exited
    assert "NumJobCompletions == 0" in ad["ChirpWatchdogCurrent"]


def test_it_is_the_count_of_completions_that_spares_such_a_job(pool):
    """State lacks the run's guard, so a policy on it holds the job at that same look."""
    policy = f'periodic_hold = {HAS_EXITED} && JobStatus == 2 && ChirpWatchdogState == "stuck"\n'
    job = pool.submit(EXIT_AFTER_A_TICK, f'+WatchdogErrorPattern = "FATAL"\n{policy}')
    assert job.wait(lambda ad: ad["JobStatus"] in (HELD, COMPLETED), "the end")["JobStatus"] == HELD


@pytest.mark.parametrize("name", ["healthy", "unwatched"])
def test_nothing_of_ours_is_sent_home(jobs, name):
    ad = jobs[name].completed()
    assert jobs[name].files() == ["err", "events", "job.sh", "job.sub", "out", "result"]
    assert ended_well(ad) if name == "healthy" else "ChirpWatchdogState" not in ad


@pytest.mark.parametrize("name", ["awkward line", "awkward line at once"])
def test_log_line_arrives_character_for_character(pool, jobs, name):
    jobs[name].held()
    for attribute in ("ChirpWatchdogReason", "HoldReason", *["ChirpWatchdogLogMatch"] * (name == "awkward line")):
        assert pool.user(f"condor_q {jobs[name].id} -af {attribute}").stdout.endswith(AWKWARD_LINE + "\n")


def test_evidence_outlives_a_job_that_exits_cleanly_when_held(jobs):
    ad = jobs["traps the hold"].held()
    assert ad["HoldReason"] == ad["ChirpWatchdogReason"] and "sleep" in ad["ChirpWatchdogEvidence"]


def test_bad_setting_is_reported_and_holds_nothing(jobs):
    ad = jobs["bad setting"].completed()
    assert "WatchdogStallTimout" in ad["ChirpWatchdogProblem"] and ad["ChirpWatchdogState"] == "unknown"
