"""What the owner of a job should do next: first what its cause calls for, and only then a longer timeout."""

from __future__ import annotations

from typing import Any

from ...cause import Cause
from ...rules import RULES, TIMEOUT_RULES
from ...rules.base import Rule
from ...settings.common import ONE_TIMEOUT
from ...text import listing
from .job_files import JobFile, work_in_words
from .jobs import QueuedJob
from .records import ended_well, number

BY_CAUSE: dict[str, str] = {
    Cause.DEAD_MOUNT: "A file system does not answer, which is no fault of the job. Tell the admin of {machine} which "
    "one, and run the job again elsewhere or once it is back.",
    Cause.STOPPED: "A signal has stopped the process. Find out who sent it: a debugger, a wrapper, or a read from the "
    "terminal in the background.",
    Cause.FULL_DISK: "Free some space or quota where it writes, or raise request_disk, before it runs again.",
    Cause.KILLED_WORKER: "A worker died, and the rest waits for it. If it ran out of memory, raise request_memory or "
    "use fewer workers. Have the program end when a worker does.",
    Cause.FORK: "A fork does not copy threads, so a library that has started its own waits for them for ever. Start "
    "workers with `spawn` or `forkserver`, or fork before the library is first used.",
    Cause.DEADLOCK: "Its parts wait for each other, and no timeout is long enough for that. Take locks in one order, "
    "read a child's pipes before waiting for it, and do not fork while threads run.",
    Cause.LOCK: "Find out who holds the lock: often another job of yours, or one that has died. Give each job a file "
    "of its own, or take the lock with a time limit.",
    Cause.THROTTLED: "A CPU limit slows the job almost to a halt. Raise request_cpus, or ask the admin of "
    "{machine} about the limit.",
    Cause.LOGGED_ERROR: "The program failed, and then did not exit. Mend the error at the end of its log, and have it "
    "end its threads and workers on an error.",
    Cause.MAIN_ENDED: "The work may be complete, but a thread keeps the JVM alive. Shut down its executors, or call "
    "System.exit.",
    Cause.MPI: "Compare the ranks' calls: one has skipped a collective, died, or waits for a message that nobody "
    "sends.",
    Cause.GARBAGE_COLLECTION: "The JVM's heap is full. Raise -Xmx and request_memory, or look for a leak.",
    Cause.SILENT_PEER: "The other end does not answer. Check that the service is up and can be reached from {machine}, "
    "and give the connection a timeout and a retry. Running it again often helps.",
    Cause.SLOW_PEER: "The other end still answers, but not with what the job waits for. Look at the service's load and "
    "queue, and give the request a time limit.",
    Cause.PIPE: "Look at the pipe's other end: its process may never have started, may have left a child that keeps "
    "the pipe open, or may not be reading.",
    Cause.INPUT: "It waits for input that no batch job gets. Use the program's non-interactive option, or give the "
    "answers with `input = FILE`.",
    Cause.POLLING: "It keeps checking for something that has not come. Find out what should deliver that, and have the "
    "loop give up after a while.",
    Cause.THREADS: "It waits for another thread or process of its own. Look for one that has ended with an error, or "
    "has never started.",
}
_MAY_END_BY_ITSELF = (Cause.LOCK, Cause.SILENT_PEER, Cause.SLOW_PEER, Cause.PIPE, Cause.POLLING, Cause.THREADS)


def next_steps(job: QueuedJob, post_mortem: JobFile) -> list[str]:
    steps: list[str] = []
    if job.countdown():
        steps.append(f"If it is only waiting, `condor_watchdog spare {job.name}` keeps it from a hold.")
        steps += work_in_words(job)
    if job.is_stuck and not ended_well(job.record):
        steps += [*cure([job]), *_what_is_kept(job, post_mortem), *_commands(job)]
    elif job.is_stuck or (job.is_latest_run and number(job.results, "Recoveries")):
        steps.append(
            "It was found stuck and then went on by itself, so a hold would have been wrong. Raise the timeout, "
            "or have the job declare its waits with mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause."
        )
    if job.is_held_otherwise:
        steps.insert(0, "The watchdog did not make this hold. Mend what the hold reason says, and release the job.")
    if job.is_latest_run and job.results["Problem"]:
        steps.append("See the problem below. If it names a setting, `condor_watchdog check FILE` finds the mistake.")
    if job.silent_universe and not job.is_latest_run:
        steps.append("Use the vanilla universe, or wrap its command in `condor_watchdog run --kill --`.")
    elif job.lacks_hook:
        steps.append("Add HasWatchdog to the job's requirements, or wrap its command in `condor_watchdog run --`.")
    elif job.status == "running" and not job.is_stuck and not steps:
        steps += ["Nothing for now. A running job's results can be a quarter of an hour old here.", *work_in_words(job)]
    return steps or ["Nothing: the watchdog has no finding against this run."]


def cure(alike: list[QueuedJob]) -> list[str]:
    """Returns the advice for jobs that are stuck in the same way."""
    job, hosts = alike[0], listing(sorted({each.host for each in alike} - {""}))
    cause, rule = job.cause, str(job.results["Rule"] or "")
    steps = [BY_CAUSE[cause].format(machine=hosts or "the execute point")] if cause in BY_CAUSE else []
    if cause in _MAY_END_BY_ITSELF or cause not in BY_CAUSE:
        steps += [_advice_of(RULES[rule], job)] if rule in RULES else []
    return steps


def _advice_of(rule: Rule[Any], job: QueuedJob) -> str:
    """Returns the rule's advice, about the setting by which this job has turned it on."""
    is_implied = job.record.get(rule.switch.name) is None and (job.record.get(ONE_TIMEOUT.name) or job.is_sites_choice)
    setting = ONE_TIMEOUT if is_implied and rule.name in TIMEOUT_RULES else rule.switch
    return rule.advice.replace(rule.switch.name, setting.name)


def _what_is_kept(job: QueuedJob, post_mortem: JobFile) -> list[str]:
    steps = work_in_words(job)
    if not job.results["SavedIn"] and job.record.get("WatchdogPostMortem") is not True:
        if job.status == "running":
            steps.append(
                "With WatchdogPostMortem = true, its stacks and last log lines come home at a verdict. "
                "That also lets the job read and write all your files on the access point."
            )
    elif post_mortem.obstacle:
        steps.append(f"The post-mortem {post_mortem.path} is not shown: {post_mortem.obstacle}.")
    elif not post_mortem.lines:
        steps.append(f"No post-mortem is here. It would be {post_mortem.path} on the access point.")
    return steps


def held_back(job: QueuedJob, held: int) -> list[str]:
    """Returns a step if the cluster's `held` jobs keep the schedd from making its others."""
    limits = {"max_materialize": "JobMaterializeLimit", "max_idle": "JobMaterializeMaxIdle"}
    limit, name = min((number(job.record, attribute) or float("inf"), name) for name, attribute in limits.items())
    if not held or limit > number(job.record, "TotalSubmitProcs"):
        return []
    effect = "no more are made" if held >= limit else "fewer run at once"
    return [
        f"Held jobs ({held:,}) count against {name} = {limit}, so {effect} of cluster {job.id[0]}, which has "
        f"{job.still_to_make:,} to come. Release or remove them."
    ]


def _commands(job: QueuedJob) -> list[str]:
    if job.status == "held":
        return [f"`condor_release {job.name}` runs it again; `condor_rm {job.name}` gives it up."]
    if job.status == "running":
        return [
            f"`condor_ssh_to_job {job.name}` looks at it; `condor_vacate_job {job.name}` restarts it; "
            f"`condor_watchdog spare {job.name}` keeps it from a hold."
        ]
    return []
