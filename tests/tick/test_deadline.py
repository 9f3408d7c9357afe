"""Nothing else times the hook out."""

import subprocess

from tests.support import HOOK


def test_hook_ends_by_itself_whatever_it_waits_for(job):
    job.start_idle()
    with_next_hook, with_slow_ticks = job.watch(chirp=True), job.watch(chirp=True, StallTimeout=0.1)
    script = job.folder / "site_hook"
    script.write_text(f"#!/bin/sh\nexec tail --pid={job.pid} -f /dev/null\n")
    script.chmod(0o755)
    with_next_hook.site_file.write_text(f'NextHook = "{script}"')
    (job.folder / "sitecustomize.py").write_text("import os, signal\nos.fork = signal.pause\n")
    with_slow_ticks.environment |= {"PYTHONPATH": str(job.folder), "CONDOR_WATCHDOG_CONFIG": "/dev/null"}

    with subprocess.Popen([HOOK], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as without_an_ad:
        hooks = [with_next_hook.spawn(), with_slow_ticks.spawn()]
        waited, overdue = (hook.communicate(timeout=90)[0] for hook in hooks)
        assert without_an_ad.wait(90) == 2
    assert [hook.returncode for hook in hooks] == [0, 0]
    assert b'State = "ok"' in waited
    assert b'State = "unknown"' in overdue and b"took longer than 30 s" in overdue
