"""Part of `make bench-pool`: the sweep's CPU against the hook's, and its memory."""

import statistics

from tests.benchmarks.measuring import find_prmon, prmon_cost
from tests.pool.pool import HOLD_POLICY, Pool
from tests.support.waiting import wait_for

JOBS, ROUNDS, MANY_ROUNDS, MINUTES = 16, 20, 1000, 10
WATCHED = f"""
+WatchdogStallTimeout = "1h"
+WatchdogFiles = "out.dat"
+WatchdogFileTimeout = "1h"
+WatchdogErrorPattern = "(FATAL|Segmentation fault|[Oo]ut of memory)"
{HOLD_POLICY}"""
JOB = "touch out.dat; exec python3 -uc 'import time\nwhile True: print(time.time()); time.sleep(1)'"
WORKER = "exec python3 -uc 'import time\nfor step in range(9999): print(step); time.sleep(1)'"  # a time is no new line
HOOK = {
    "DAEMON_LIST": "MASTER,STARTD",
    "STARTER_DEFAULT_JOB_HOOK_KEYWORD": "WATCHDOG",
    "WATCHDOG_HOOK_UPDATE_JOB_INFO": "/usr/local/bin/condor_watchdog_hook",
}


def _healthy(jobs):
    """A tick that gave up would be cheap."""
    for job in jobs:
        job.wait(lambda ad: ad.get("ChirpWatchdogState") == "ok" and not ad.get("ChirpWatchdogProblem"), "a report")


def sweep_cpu():
    """One execute point on each route, side by side, so that both meet the same load."""
    with Pool(config="SHADOW_QUEUE_UPDATE_INTERVAL = 3", via="sweep") as pool:
        second = pool.add_execute_point(**HOOK)
        places = [f'requirements = Machine == "{name}"' for name in ("ep1", "ep2")] * JOBS
        jobs = [pool.submit(JOB, WATCHED + place) for place in places]
        _healthy(jobs)
        sweep = pool.processes_under(pool.sweep_round()["pid"])[0]
        starters = [each for each in pool.processes_under(second) if each.name() == "condor_starter"]
        assert len(starters) == JOBS and pool.sweep_round()["outcomes"] == {"TICKED": JOBS}

        def totals():
            """CPU seconds and ticks. The only children that a starter has reaped so far are its hooks."""
            pool.await_rounds(1)
            logs = pool.path("/ep2/log/condor").glob("StarterLog.slot*")
            hooks = sum(path.read_text().count("HOOK_UPDATE_JOB_INFO") for path in logs)
            by_hooks = sum(sum(starter.cpu_times()[2:4]) for starter in starters)
            return sum(sweep.cpu_times()[:4]), JOBS * pool.sweep_round()["number"], by_hooks, hooks

        before = totals()
        pool.await_rounds(ROUNDS - 1)
        by_sweep, ticks, by_hooks, hooks = (later - earlier for earlier, later in zip(before, totals()))
        assert 0.8 < hooks / ticks < 1.2, (hooks, ticks)
        _healthy(jobs)
        ours, hook = 1000 * by_sweep / ticks, 1000 * by_hooks / hooks
        print("| The sweep's tick, ms | Against | Baseline, ms | Ratio | Limit |\n" + "|---" * 5 + "|")
        print(f"| {ours:.1f} | the hook's | {hook:.1f} | **{ours / hook:.2f}** | 0.4 |")
        if prmon := find_prmon():
            job = next(each for each in starters[0].children() if each.name() == "python3")
            sample = statistics.median(prmon_cost(prmon, job.pid)[0] for _ in range(21))
            print(f"| {ours:.1f} | one prmon sample | {sample:.1f} | **{ours / sample:.2f}** | that of 1.1 |")
        print(f"\nWith {JOBS} jobs the sweep has {sweep.memory_info().rss / 1e6:.1f} MB resident (limit 40).")


def sweep_at_work():
    """At default intervals, over two of the long ones. All of the sweep's CPU counts, its rounds too."""
    config = "STARTER_UPDATE_INTERVAL = 300\nWATCHDOG_INTERVAL = 60\nSHADOW_QUEUE_UPDATE_INTERVAL = 3"
    with Pool(config=config, via="sweep") as pool:
        jobs = [pool.submit(WORKER, '+WatchdogTimeout = "1h"' + HOLD_POLICY) for _ in range(JOBS)]
        wait_for(lambda: pool.sweep_round().get("outcomes") == {"TICKED": JOBS}, "the first ticks", 600, 1)
        sweep = pool.processes_under(pool.sweep_round()["pid"])[0]
        first = pool.sweep_round()["number"] + 2

        def cpu_after(number):
            wait_for(lambda: pool.sweep_round()["number"] >= number, "the rounds", 900, 0.5)
            return sum(sweep.cpu_times()[:4])

        before, after = cpu_after(first), cpu_after(first + MINUTES)
        _healthy(jobs)
        ours = 1000 * (after - before) / JOBS / MINUTES
        job = next(each for each in sweep.parent().children(recursive=True) if "-uc" in each.cmdline())
        sample = statistics.median(prmon_cost(find_prmon(), job.pid)[0] for _ in range(21))
        print("\n| A working job's minute, ms | Against | Baseline, ms | Ratio | Limit |\n" + "|---" * 5 + "|")
        print(f"| {ours:.1f} | one prmon sample | {sample:.1f} | **{ours / sample:.2f}** | 1 |\n")


def sweep_memory():
    """Ten rounds a second, while jobs come and go."""
    with Pool(config="WATCHDOG_INTERVAL = 0.1", via="sweep") as pool:
        folder = pool.prepare("touch out.dat; sleep 5", WATCHED + "max_materialize = 2")
        pool.user("condor_submit -append 'queue 1000' <(grep -v ^queue job.sub)", folder)
        sizes = []
        for number in (100, 100 + MANY_ROUNDS):
            wait_for(lambda: pool.sweep_round().get("number", 0) >= number, "the rounds", 1800, 1)
            sizes.append(pool.processes_under(pool.sweep_round()["pid"])[0].memory_info().rss / 1e6)
        seen = pool.read("/var/log/condor/WatchdogLog").count("is watched")
    print(f"\nOver {MANY_ROUNDS:,} rounds and {seen} jobs it went from {sizes[0]:.2f} to {sizes[1]:.2f} MB.\n")
