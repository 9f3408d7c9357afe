"""Writes a job's .update.ad as a startd with a GPU monitor does. The pool's test has the real startd."""

import os
import time


class StandInMonitor:
    def __init__(self, job, age=1000, count=400.0):
        job.ad.update(RequestGPUs=1, GpusProvisioned=1)
        self.path = job.sandbox / ".update.ad"
        self.count, self._first_count = count, count
        self._began = self._last = int(time.time())
        self._age = age

    def report(self, busy, now, alive=True, last_update=None):
        """`busy` GPUs since the last report."""
        now = int(now)
        if alive:
            self.count, self._last = self.count + busy * (now - self._last), now
        figures = {
            "DeviceGPUsAverageUsage": self.count / (self._age + now - self._began),
            "GPUsAverageUsage": (self.count - self._first_count) / max(1, self._last - self._began),
            "MyCurrentTime": now - now % 7,  # it is cached
            "MonitorSelfTime": self._began,
            "MonitorSelfAge": self._age,
            "LastUpdate": self._last if last_update is None else int(last_update),
        }
        self.path.write_text("".join(f"{name} = {value!r}\n" for name, value in figures.items()))
        os.utime(self.path, (now, now))
