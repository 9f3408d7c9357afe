"""The log folder belongs to the condor user, who must not be able to steer root with what is in it."""

import os

import pytest

from condor_watchdog.sweep import journal
from condor_watchdog.sweep.config import Config, ToolError
from condor_watchdog.sweep.startd import Startd

SPOILERS = {"FIFO": lambda _, path: os.mkfifo(path), "symlink": os.symlink, "hard link": os.link}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_root_neither_waits_nor_follows(tmp_path, spoil):
    (target := tmp_path / "roots").write_text("<127.0.0.1:1>\n")
    for name in (".startd_address", journal.LOG_NAME, ".watchdog_round", ".watchdog_round.new"):
        spoil(target, tmp_path / name)
    with pytest.raises(ToolError, match="the startd is not running"):
        Startd().running_slots(Config("", "", "", "", str(tmp_path / ".startd_address"), [], 60, 300, []))
    assert journal.read_round(str(tmp_path)) is None
    journal.log(str(tmp_path), "a line")
    journal.write_round(str(tmp_path), journal.Round(1, "", 0, 1, 60, {}, ""))
    assert target.read_text() == "<127.0.0.1:1>\n"
