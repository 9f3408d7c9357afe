"""`make bench-pool`: what the watchdog costs the schedd, and how soon things happen, on a real pool."""

import re
import statistics
import sys
import time

from tests.benchmarks.node_cost import node_check
from tests.benchmarks.sweep_cost import sweep_at_work, sweep_cpu, sweep_memory
from tests.pool.dead_node import freeze_and_time, pool_for_dead_node
from tests.pool.pool import HOLD_POLICY, Pool

INTERVAL, PERIODIC, TIMEOUT = 3, 2, 10  # the first two are the test pool's
QUEUE_UPDATE = 3 * INTERVAL  # as 900 s is to 300 s by default
JOBS = 10
HEALTHY = "for i in $(seq 49); do echo $i | tee out.dat; sleep 1; done"
WATCHED = '+WatchdogStallTimeout = "1h"\n+WatchdogErrorPattern = "FATAL"\n'
QUEUE_LOG = "/var/spool/condor/job_queue.log"


def transactions_by_cluster(pool):
    """For each cluster, the size of its lines in each transaction of the job queue's log."""
    clusters = {}
    for transaction in re.findall(r"^105.*?^106", pool.read(QUEUE_LOG), re.M | re.S):
        sizes = {}
        for line in transaction.splitlines():
            if found := re.match(r"10\d 0*([1-9]\d*)\.", line):
                sizes[int(found[1])] = sizes.get(int(found[1]), 0) + len(line.encode()) + 1
        for cluster, size in sizes.items():
            clusters.setdefault(cluster, []).append(size)
    return clusters


def schedd_load():
    kinds = {
        "unwatched": "",
        "watched": WATCHED + HOLD_POLICY,
        "watched, with a file that keeps changing": WATCHED + '+WatchdogFiles = "out.dat"' + HOLD_POLICY,
        "watched, with `WantRemoteUpdates`": WATCHED + "+WantRemoteUpdates = true" + HOLD_POLICY,
        "watched, with `WatchdogAction = hold`": WATCHED + "WatchdogAction = hold",
    }
    config = f"SHADOW_QUEUE_UPDATE_INTERVAL = {QUEUE_UPDATE}\nSHADOW_LAZY_QUEUE_UPDATE = true"
    with Pool(("execute", "access"), config) as pool:
        jobs = [(kind, pool.submit(HEALTHY, commands)) for _ in range(JOBS) for kind, commands in kinds.items()]
        for _, job in jobs:
            job.completed()
        clusters, log = transactions_by_cluster(pool), pool.read(QUEUE_LOG)
    print(
        "| Job | Transactions: least, median, most | Bytes, median | Our bytes in a later update, median |\n"
        + "|---" * 4
        + "|"
    )
    for kind in kinds:
        chosen = [job.cluster for each, job in jobs if each == kind]
        counts = sorted(len(clusters[cluster]) for cluster in chosen)
        size = statistics.median(sum(clusters[cluster]) for cluster in chosen)
        updates = [
            sum(len(line) + 1 for line in re.findall(rf"^103 {cluster}\.0 ChirpWatchdog.*", transaction, re.M))
            for cluster in chosen
            for transaction in [each for each in log.split("\n105") if f"103 {cluster}.0 LastJobLeaseRenewal" in each][
                3:-1
            ]
        ]
        later = statistics.median(updates or [0])
        print(f"| {kind} | {counts[0]}, {statistics.median(counts):g}, {counts[-1]} | {size:.0f} | {later:.0f} |")


def time_to_hold():
    hang = """cd "$1"; sleep {:.2f}; trap 'date +%s.%N > held; exit' TERM; sleep 600 & date +%s.%N > hung; wait"""
    print(f"\n| Route | Updates | Seconds from the hang to the hold: least, median, most of {2 * JOBS} | Bound |")
    print("|---" * 4 + "|")
    kinds = (("delayed", "", 3), ("`WantRemoteUpdates`", "+WantRemoteUpdates = true", 2))
    for route in ("hook", "sweep"):
        with Pool(via=route) as pool:
            for label, extra, intervals in kinds:
                commands = f"+WatchdogStallTimeout = {TIMEOUT}\n{extra}{HOLD_POLICY}arguments = $ENV(PWD)"
                # Each hangs at another moment between two ticks, and notes when the hold's signal arrives.
                pauses = [2 * INTERVAL + step * INTERVAL / (2 * JOBS) for step in range(2 * JOBS)]
                jobs = [pool.submit(hang.format(pause), commands) for pause in pauses]
                for job in jobs:
                    job.held()
                delays = sorted(float(job.read("held")) - float(job.read("hung")) for job in jobs)
                figures = f"{delays[0]:.1f}, {statistics.median(delays):.1f}, {delays[-1]:.1f}"
                print(f"| {route} | {label} | {figures} | {TIMEOUT + intervals * INTERVAL + PERIODIC} |")


def status_of_many():
    with Pool() as pool:
        folder = pool.prepare("true", WATCHED + "requirements = false\nlog =")
        pool.user("condor_submit -append 'queue 10000' <(grep -v ^queue job.sub)", folder)
        seconds = {"condor_watchdog status": [], "condor_q -nobatch": []}
        for command in list(seconds) * 3:
            began = time.monotonic()
            assert pool.user(command).stdout.count("\n") > 10_000
            seconds[command].append(time.monotonic() - began)
    ours, theirs = map(statistics.median, seconds.values())
    print(f"\nWith 10,000 jobs queued `status` takes {ours:.1f} s, {ours / theirs:.1f} times `condor_q -nobatch`.")


def dead_node():
    with pool_for_dead_node("STARTER_UPDATE_INTERVAL = 300") as pool:
        print(f"\nA job ran on the second execute point {freeze_and_time(pool)[1]:.0f} s after its first was frozen.")


if __name__ == "__main__":
    parts = sweep_cpu, sweep_at_work, sweep_memory, node_check, schedd_load, time_to_hold, status_of_many, dead_node
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            sys.stdout.flush()
