"""How long a scenario's timeout is, and how often it gets a tick."""

from typing import NamedTuple

from condor_watchdog import limits

TIMEOUT = 3  # as the rows write it

# These keep a core or a disk busy, so they cannot run side by side. Their verdicts depend on no period of theirs.
_BUSY = """
    busy_orphan.sh denied_download.py full_disk.py frozen_time.py greps_many_files.sh heartbeat_beside.sh jvm.sh mpi.sh
    one_busy_thread.c openmp.sh prints_nan.py ranks.c short_children.sh silent_compute.c slow_checkpoint.py
    slow_reader.py spin_at_end_of_file.py starved_heartbeat.py stopped_rank.sh stops_a_rank.sh tiny_loop.c tiny_loop.py
    unwaited_children.py waits_then_works.py yielding_thread.c
""".split()  # noqa: SIM905


class Pace(NamedTuple):
    timeout: float
    interval: float

    @property
    def latest_verdict(self):
        """The timeout, three ticks, and the watch on the job's sockets."""
        return self.timeout + 3 * self.interval + min(self.timeout, limits.WATCH_SECONDS)

    def stretch(self, settings):
        return {
            name: self.timeout if value == TIMEOUT and "Timeout" in name else value for name, value in settings.items()
        }


SHORT = Pace(TIMEOUT, TIMEOUT / 4)
IN_CI = Pace(60, 10)
REAL = Pace(300, 60)
AS_THE_HOOK = Pace(900, 300)


def is_busy(case):
    return case.command.split()[0] in _BUSY or case.command == "dask_cluster.py working"
