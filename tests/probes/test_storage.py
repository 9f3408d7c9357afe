"""Waits for Lustre, Ceph and CIFS beside an NFS mount. These are models, on a made-up /proc."""

from types import SimpleNamespace

import pytest

from condor_watchdog.linux.procfs import Proc
from condor_watchdog.probes import storage
from condor_watchdog.probes.processes.sample import Thread
from condor_watchdog.thresholds import STORAGE_WAKES

THREAD = Thread(7, 7, "D", 0, 0, 0, 0, 0)
NFS = "device srv:/home mounted on /home with fstype nfs4 statvers=1.1\n\tper-op statistics\n\tREAD: 1 1 0 44 {} 0\n"


def is_answered(tmp_path, monkeypatch, wchan, wakes, nfs_bytes, paths):
    """By the last of three ticks."""
    (task := tmp_path / "7/task/7").mkdir(parents=True)
    (task / "stat").write_text("7 (find) D " + "1 " * 49)
    (task / "wchan").write_text(wchan)
    context, memory = SimpleNamespace(proc=Proc(str(tmp_path))), storage.StorageState()
    monkeypatch.setattr(storage, "_STEP", 0)
    for tick in range(3):
        (tmp_path / "7/mountstats").write_text(NFS.format(tick * nfs_bytes))
        call = [paths[tick % len(paths)], "/home"]
        monkeypatch.setattr(storage._Sampler, "_call", lambda *_, call=call: call)
        waits = storage._Sampler(context, memory, {THREAD: wakes}, set()).sample()
    return waits.answered + waits.unproven * (waits.wakes >= STORAGE_WAKES) > 0.5


@pytest.mark.parametrize(
    ("wchan", "wakes", "nfs_bytes", "paths", "expected"),
    [
        ("ceph_mdsc_wait_request", 20, 0, "ab", True),
        ("ptlrpc_set_wait", 20, 0, "a", True),
        ("ptlrpc_set_wait", 1, 0, "ab", True),
        ("ptlrpc_set_wait", 1, 900, "a", False),
        ("wait_for_response", 0.1, 900, "a", False),
        ("rpc_wait_bit_killable", 0.1, 900, "a", True),
        ("rpc_wait_bit_killable", 1, 0, "a", False),
    ],
    ids=["Ceph", "Lustre", "slow Lustre", "dead Lustre", "dead CIFS", "slow NFS", "dead NFS"],
)
def test_only_the_awaited_mount_decides(tmp_path, monkeypatch, wchan, wakes, nfs_bytes, paths, expected):
    assert is_answered(tmp_path, monkeypatch, wchan, wakes, nfs_bytes, paths) is expected
