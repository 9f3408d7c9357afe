"""Part of `make bench-pool`: the CPU of the node's check, with a machine full of stuck jobs."""

import time

from tests.pool.pool import Pool
from tests.support.waiting import wait_for

JOBS, PERIOD, DEFAULT_PERIOD, CHECKS = 200, 15, 60, 6
CONFIG = f"NUM_CPUS = {JOBS}\nMEMORY = {JOBS * 256}\nWATCHDOG_INTERVAL = {PERIOD}\nSTARTER_UPDATE_INTERVAL = 300"


def node_check():
    with Pool(config=CONFIG, via="sweep") as pool:
        folder = pool.prepare("exec sleep 9999", "+WatchdogStallTimeout = 5\nlog =")
        pool.user(f"condor_submit -append 'queue {JOBS}' <(grep -v ^queue job.sub)", folder)
        ask = "condor_status -af WatchdogStuckJobs"
        wait_for(lambda: str(JOBS) in pool.root(ask, check=False).stdout.split(), "the verdicts", 900, 5)
        master = pool.processes_under(pool.sweep_round()["pid"])[0].parent()
        startd = next(each for each in master.children() if each.name() == "condor_startd")
        # No job ends, so the only children that the startd reaps meanwhile are its checks.
        before, began = sum(startd.cpu_times()[2:4]), time.monotonic()
        pool.await_rounds(CHECKS)
        seconds = (sum(startd.cpu_times()[2:4]) - before) * PERIOD / (time.monotonic() - began)
    share = seconds / DEFAULT_PERIOD
    print(f"With {JOBS} stuck jobs the node's check takes {seconds:.3f} s: {share:.2%} of a core (limit 0.5%).\n")
