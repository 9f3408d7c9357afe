"""The sweep spares a job that is plainly at work, and no other."""

import json

import pytest

from tests.pool.pool import HOLD_POLICY, HOME, Pool
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
CONFIG = "STARTER_UPDATE_INTERVAL = 10\nWATCHDOG_INTERVAL = 1\nSHADOW_QUEUE_UPDATE_INTERVAL = 3"
WORK = f"""
ln -s "${{_CONDOR_CHIRP_CONFIG%/*}}" {HOME}/sandbox
until [ -e {HOME}/hang ]; do echo step $((i += 1)); sleep 0.3; done; sleep 600
"""


def test_a_worker_gets_a_tick_in_ten_rounds_until_it_hangs_and_a_new_job_does_not_wait():
    def ticks_in(rounds):
        before = len(execution()["journal"]["lines"])
        pool.await_rounds(rounds)
        return len(execution()["journal"]["lines"]) - before

    def execution():
        text = pool.root(f"cat {HOME}/sandbox/.condor_watchdog/state.json", check=False).stdout
        return json.loads(text)["execution"] if text else {"timeline": {"long_interval": 0}}

    with Pool(config=CONFIG, via="sweep") as pool:
        worker = pool.submit(WORK, '+WatchdogTimeout = "1h"' + HOLD_POLICY)
        wait_for(lambda: execution()["timeline"]["long_interval"], "the long interval", 120, 0.5)
        assert 1 <= ticks_in(20) <= 4
        worker.wait(lambda ad: ad.get("ChirpWatchdogLastWork"), "a report")
        assert "Last work:     new lines in _condor_stdout" in pool.user(f"condor_watchdog why {worker.id}").stdout

        assert pool.submit("sleep 600", "+WatchdogTimeout = 3" + HOLD_POLICY).held()["ChirpWatchdogRule"] == "stall"
        pool.user("touch hang")
        wait_for(lambda: execution()["rules"]["idle"]["seconds"], "the first tick with no work", 60, 0.5)
        assert ticks_in(10) >= 7
