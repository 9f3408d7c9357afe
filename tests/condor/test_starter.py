"""A starter that refuses, stalls or drops chirp."""

import pytest

from condor_watchdog.tick.attributes import NAMES
from tests.support.jobs import STUCK


@pytest.mark.parametrize("fault", ["refuse", "stall", "drop", "babble"])
def test_what_was_not_delivered_goes_out_once_the_fault_clears(job, fault):
    watcher = job.start_idle().watch(chirp=True, ErrorPattern="FATAL")
    watcher.starter.fault = fault
    printed = watcher.tick()
    assert printed["State"] == "ok" and "chirp" in printed["Problem"]
    watcher.starter.fault = None
    watcher.until(lambda: watcher["Problem"] is None)
    assert {name for _, name, _ in watcher.starter.take()} == {"ChirpWatchdog" + name for name in NAMES}


@pytest.mark.parametrize("config", [None, "", "127.0.0.1 99999 c00c1e", "127.0.0.1 {port} wrong"])
def test_bad_chirp_config_leaves_stdout(job, config):
    watcher = job.start_idle().watch(chirp=True)
    port = watcher.starter.config.read_text().split()[1]
    watcher.starter.config.unlink()
    if config is not None:
        watcher.starter.config.write_text(config.format(port=port))
    assert "chirp" in watcher.tick()["Problem"]


def test_verdict_is_delayed_where_immediate_updates_are_refused(job):
    job.start_idle().ad["WantRemoteUpdates"] = True
    job.append("FATAL\n")
    watcher = job.watch(chirp=True, ErrorPattern="FATAL")
    watcher.starter.fault = "refuse immediate"
    watcher.tick()
    watcher.tick()
    delayed = {name: text for _, name, text in watcher.starter.take()}
    assert delayed["ChirpWatchdogStuck"] == STUCK and "refuses immediate" in delayed["ChirpWatchdogProblem"]
