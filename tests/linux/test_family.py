import signal
import subprocess

from condor_watchdog.linux.children import descendants, is_alive, signal_all
from condor_watchdog.linux.procfs import Proc
from tests.support.waiting import wait_for


def test_grandchildren_are_found_and_ended_but_no_heir_of_a_pid():
    with subprocess.Popen(["sh", "-c", "sh -c 'sleep 60; true'; read line"], stdin=subprocess.PIPE) as shell:
        wait_for(lambda: [each.name for each in descendants(shell.pid)] == ["sh", "sleep"], "the family", 30, 0.05)
        family, head = descendants(shell.pid), Proc().stat(shell.pid)
        signal_all([head._replace(started=head.started - 1), *family], signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, family)), "their end", 30, 0.05)
        assert is_alive(head) and shell.poll() is None
