"""The recipe for a dead execute node, for its test and its benchmark."""

import re
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support import PROJECT
from tests.support.waiting import wait_for

from .pool import RUNNING, Pool

FOR_NEWER_RELEASES = """
if version >= 25.4
  STARTER_UPDATE_INTERVAL = 10
  STARTER_UPDATE_INTERVAL_MAX = 10
  SHADOW_DEBUG = D_FULLDEBUG
endif
"""


@contextmanager
def pool_for_dead_node(config=""):
    # The schedd comes back at once when it is killed, and a job's rank decides where it runs.
    config += "\nMASTER_BACKOFF_CONSTANT = 1\nNEGOTIATOR_PRE_JOB_RANK = 0\n" + FOR_NEWER_RELEASES
    with Pool(("execute", "access"), config + (PROJECT / "examples/dead_node.conf").read_text()) as pool:
        pool.second_master = pool.add_execute_point()
        yield pool


def freeze_and_time(pool):
    """The job's ad once it runs on the other execute point, and the seconds from the freeze until then."""
    lease = "-append 'job_lease_duration = 25'" if pool.version >= (25, 4) else ""
    job = pool.submit_example("dead_node.sub", f"""{lease} -append 'rank = Machine == "ep2"'""")
    job.running()
    if pool.version >= (25, 4):  # the shadow starts to wait for updates only once it has had a periodic one
        has_heard = re.compile(rf"\({job.cluster}\.0\) .*updateFromStarter\(\) maxinterval=10")
        wait_for(lambda: has_heard.search(pool.read("/var/log/condor/ShadowLog")), "the starter's first update")
    for process in pool.processes_under(pool.second_master):
        with suppress(psutil.NoSuchProcess):  # ticks and their helpers come and go
            process.suspend()
    frozen = time.monotonic()
    ad = job.wait(lambda ad: (ad["JobStatus"], ad["NumJobStarts"]) == (RUNNING, 2), "the second start", 300)
    return ad, time.monotonic() - frozen
