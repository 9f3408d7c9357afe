"""The readers of /proc and /sys, on recorded trees and against independent sources."""

import os
import socket

import psutil
import pytest
from ptrace.syscall.linux import aarch64, x86_64

from condor_watchdog.linux.cgroup import Cgroup, separate_cgroup
from condor_watchdog.linux.locks import parse_lock_waits
from condor_watchdog.linux.mounts import mount_of, parse_mounts
from condor_watchdog.linux.orphans import pids_since
from condor_watchdog.linux.procfs import Proc
from condor_watchdog.linux.sock_diag import connections
from condor_watchdog.linux.syscalls import CALLS


def record(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Proc(str(root / "proc"))


def test_stat_agrees_with_psutil(job):
    ours, theirs = Proc().stat(job.start_idle().pid), psutil.Process(job.pid)
    assert (ours.name, ours.parent, ours.threads, ours.session) == (theirs.name(), theirs.ppid(), 1, job.pid)
    assert (ours.user + ours.system) / 100 == pytest.approx(sum(theirs.cpu_times()[:2]))
    assert os.sysconf("SC_CLK_TCK") == 100


def test_call_numbers_agree_with_python_ptrace():
    for name, numbers in CALLS.items():
        for number, table in zip(numbers, (x86_64.SYSCALL_NAMES, aarch64.SYSCALL_NAMES)):
            assert number is None or number > 440 or table[number] == name


@pytest.mark.parametrize(
    ("line", "kind", "files"),
    [
        ("0::{}", "cgroup2", {"cpu.stat": "usage_usec 2500000\nuser_usec 1\n"}),
        ("3:cpu,cpuacct:{}", "cgroup", {"cpuacct.usage": "2500000000\n"}),
    ],
)
@pytest.mark.parametrize(("starter", "expected"), [("/condor", Cgroup(2.5, [20, 21])), ("/condor/job", None)])
def test_cgroup_on_a_recorded_tree(tmp_path, line, kind, files, starter, expected):
    proc = record(
        tmp_path,
        {
            "proc/20/stat": "20 (job) S 10" + " 0" * 40,
            "proc/20/cgroup": line.format("/condor/job"),
            "proc/10/cgroup": line.format(starter),
            "proc/self/cgroup": line.format("/condor"),
            "proc/self/mountinfo": f"1 0 0:1 / {tmp_path}/sys rw - {kind} none rw\n",
            "sys/condor/job/cgroup.procs": "20\n",
            "sys/condor/job/inner/cgroup.procs": "21\n",
            **{f"sys/condor/job/{name}": text for name, text in files.items()},
        },
    )
    assert separate_cgroup(proc, proc.stat(20)) == expected


def test_run_counters_fall_back_to_status(tmp_path):
    status = "voluntary_ctxt_switches:\t7\nnonvoluntary_ctxt_switches:\t3\n"
    assert record(tmp_path, {"proc/5/task/5/schedstat": "0 0 0\n", "proc/5/task/5/status": status}).run_counters(
        5, 5
    ) == (3, 7)


def test_new_pids_across_a_wrap(tmp_path):
    proc = record(tmp_path, {f"proc/{pid}/status": f"Name:\tx\nTgid:\t{pid}\n" for pid in (1, 350, 500, 32000)})
    assert (sorted(pids_since(proc, 31000, 400)), pids_since(proc, 400, 600)) == ([1, 350, 32000], [500])


def test_locks():
    table = b"1: POSIX  ADVISORY  WRITE 41 fe:00:9 0 EOF\n1: -> POSIX  ADVISORY  WRITE 42 fe:00:9 0 EOF\n"
    assert parse_lock_waits(table + b"1:  -> OFDLCK ADVISORY  READ -1 fe:00:9 0 EOF\n") == [(42, 41, 9), (-1, 41, 9)]


def test_mounts():
    mounts = parse_mounts(b"1 0 0:1 / / rw - ext4 a rw\n2 1 0:2 / /my\\040data rw shared:1 - nfs4 b rw\n")
    assert [mount_of(path, mounts).kind for path in ("/my data/x", "/my database")] == ["nfs4", "ext4"]


def test_tcp_payload_is_counted():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        client.sendall(bytes(1234))
        with server.accept()[0] as accepted:
            assert len(accepted.recv(1234, socket.MSG_WAITALL)) == 1234
            inode = os.fstat(accepted.fileno()).st_ino
            assert [each.received + each.sent for each in connections({inode})] == [1234]
