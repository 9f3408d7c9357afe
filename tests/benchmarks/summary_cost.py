"""`summary` on a long history, against `condor_history` with the same attributes. `make bench-summary` runs it."""

import json
import random
import sys
import time

from condor_watchdog.cli.queue.tally import ATTRIBUTES
from tests.pool.pool import HOME, Pool
from tests.support.waiting import wait_for

RECORDS = 200_000
MOST_RATIO, MOST_MEGABYTES = 2, 150
HISTORY = "/var/spool/condor/history"
CONFIG = f"MAX_HISTORY_LOG = 2000000000\nHISTORY_HELPER_MAX_HISTORY = {2 * RECORDS}"
# Seconds, CPU seconds, the peak memory of its largest process in kB, and its status.
_MEASURE = """python3 -ISc 'import os, sys, time
began = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, status, file=sys.stderr)' """


def real_record(pool):
    job = pool.submit("sleep 10", '+WatchdogStallTimeout = "1h"')
    job.completed()
    job.wait(lambda _: pool.path(HISTORY).exists() and "***" in pool.read(HISTORY), "the history")
    return dict(line.split(" = ", 1) for line in pool.read(HISTORY).splitlines() if not line.startswith("***"))


def write_history(pool, template):
    """One job in fifty was stuck, with a reason of its own. Returns their number."""
    chance, now, stuck = random.Random(1), int(time.time()), 0
    with pool.path(HISTORY).open("w") as file:
        for cluster in range(100, 100 + RECORDS):
            ended = now - 10 * (100 + RECORDS - cluster)
            guard = f"JobStatus == 2 && JobCurrentStartDate == {ended - 7200} && NumJobCompletions == 0"
            owner = f'"user{chance.randrange(300)}"'
            results = {"Current": guard, "Episodes": 0, "LongestQuiet": int(chance.expovariate(1 / 200))}
            ad = {"ClusterId": cluster, "Owner": owner, "LastRemoteHost": f'"slot1@ep{chance.randrange(2000)}"'}
            ad |= {"JobCurrentStartDate": ended - 7200, "EnteredCurrentStatus": ended, "CompletionDate": ended}
            if chance.random() < 0.02:
                stuck += 1
                reason = f'"No CPU, I/O or output for 1h (timeout 1h): flock (pid 7) waits for a lock on /d/{cluster}"'
                results |= {"State": '"stuck"', "Stuck": guard, "Reason": reason, "Episodes": 1}
                results |= {"StuckSince": ended - 3600}
                ad |= {"JobStatus": 3}
            ad = template | ad | {f"ChirpWatchdog{name}": value for name, value in results.items()}
            file.write("".join(f"{name} = {value}\n" for name, value in ad.items()))
            file.write(f"*** Offset = 0 ClusterId = {cluster} ProcId = 0 Owner = {owner} CompletionDate = {ended}\n")
    return stuck


def measure(pool, **commands):
    """Side by side, since each takes minutes and the machine's other load must weigh on both alike."""
    pool.user("rm -f *.cost")
    for name, command in commands.items():
        pool.user(f"({_MEASURE} {command} > {name}; mv {name}.said {name}.cost) &> {name}.said &")
    for name in commands:
        wait_for(pool.path(f"{HOME}/{name}.cost").exists, commands[name], 3600, 1)
        seconds, cpu, kilobytes, status = map(float, pool.read(f"{HOME}/{name}.cost").split())
        assert status == 0
        yield seconds, cpu, kilobytes / 1024


def main():
    missed = False
    with Pool(config=CONFIG) as pool:
        template = real_record(pool)
        stuck = write_history(pool, template)
        print(f"{RECORDS:,} records of {len(template)} attributes")
        schedd = pool.user("condor_status -schedd -af MyAddress").stdout.strip()
        for source, ours, theirs in (("the files", "", ""), ("the schedd", "-name ep1", f"-name '{schedd}'")):
            (baseline, their_cpu, their_megabytes), (seconds, cpu, megabytes) = measure(
                pool,
                history=f"condor_history {theirs} -af {' '.join(ATTRIBUTES)}",
                summary=f"condor_watchdog summary --json {ours}",
            )
            found = json.loads(pool.read(f"{HOME}/summary"))
            assert (found["watched"], found["stuck"], found["history_cut_short"]) == (RECORDS, stuck, False)
            ratio = seconds / baseline
            missed |= ratio > MOST_RATIO or megabytes > MOST_MEGABYTES
            print(
                f"From {source}: summary {seconds:.1f} s, condor_history {baseline:.1f} s, ratio {ratio:.2f} "
                f"(limit {MOST_RATIO}); {megabytes:.0f} MB (limit {MOST_MEGABYTES}); "
                f"condor_history alone {their_megabytes:.0f} MB; client CPU {cpu:.1f} s against {their_cpu:.1f} s",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
