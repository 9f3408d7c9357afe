"""The recipes for Parsl, dask-jobqueue and the Python bindings, with those programs' own heartbeats."""

import pytest

from tests.pool.image import PACKAGES
from tests.pool.pool import Pool
from tests.support.waiting import wait_for

pytestmark = pytest.mark.pool
ON_LOOPBACK = """
export DASK_JOBQUEUE__HTCONDOR__SCHEDULER_OPTIONS="{'host': '127.0.0.1'}"
sed -i 's/HighThroughputExecutor(/&address="127.0.0.1", /' with_parsl.py
"""
LAST_WORDS = {"parsl": "done", "dask": "done", "bindings": "Removed by the watchdog"}


@pytest.fixture(scope="module")
def pool():
    with Pool(("execute", "access"), packages=("parsl", "dask-jobqueue", "htcondor==24.*")) as pool:
        pool.folders = {name: pool.copy_examples() + "/workflows" for name in LAST_WORDS}
        for name, folder in pool.folders.items():
            call = f"HOME=$PWD PATH={PACKAGES}/bin:$PATH python with_{name}.py 70s 2> errors; echo exit $?"
            pool.user(f"{ON_LOOPBACK}({call}) &> said &", folder)
        yield pool


@pytest.mark.parametrize("name", LAST_WORDS)
def test_a_hung_job_is_removed_with_its_copy_and_the_manager_goes_on(pool, name):
    folder = pool.folders[name]
    wait_for(lambda: "exit " in pool.read(f"{folder}/said"), lambda: pool.read(f"{folder}/errors"), 600, 2)
    assert LAST_WORDS[name] in pool.read(f"{folder}/said") and pool.read(f"{folder}/said").endswith("exit 0\n")
    [copy] = pool.path(folder).glob("watchdog.*.0")
    assert "sleep" in (copy / "post-mortem.txt").read_text()
