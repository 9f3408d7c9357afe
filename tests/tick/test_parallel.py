"""Two real processes as the nodes of a parallel job, with one ad between them."""

import pytest

from tests.support.jobs import START_DATE, Job


@pytest.fixture
def watch_nodes(tmp_path):
    jobs = [Job(tmp_path / f"node{node}") for node in range(2)]

    def watch(**settings):
        for node, job in enumerate(jobs):
            job.start_idle().ad.update(JobUniverse=11, Node=node, MaxHosts=2, WantRemoteUpdates=True)
        first, second = (job.watch(chirp=True, **settings) for job in jobs)
        second.starter.shared = first.starter.shared
        return first, second

    yield watch
    for job in jobs:
        job.close()


def test_node_not_heard_from_in_this_run_is_not_firing(watch_nodes):
    first, second = watch_nodes(StallTimeout=0.3)
    assert first.states_for(1) == {"ok"}
    first.starter.shared["ChirpWatchdogNode1"] = f'"{START_DATE - 9};stall;;"'
    assert first.states_for(0) == {"ok"}
    second.until(lambda: ";stall;" in second["Node1"])
    assert list(second.results) == ["Node1"]
    assert first.next_tick()["Reason"].startswith("On all 2 nodes: No CPU")
    second.job.append("working again\n")
    second.next_tick()
    assert first.next_tick()["Stuck"] is False


def test_file_is_judged_on_node_0_alone(watch_nodes):
    first, second = watch_nodes(Files="out", FileTimeout=0.3)
    assert first.until_state("stuck")["Reason"].startswith("On node 0: ")
    assert [second.next_tick() for _ in range(4)] == [{"Node1": f"{START_DATE};;;"}, {}, {}, {}]
    assert [kind for kind, _, _ in second.starter.take()] == ["set_job_attr"]


def test_unknown_without_remote_updates(watch_nodes):
    first, _ = watch_nodes(ErrorPattern="FATAL")
    first.job.ad.update(WantRemoteUpdates=False, WantIOProxy=True)
    first.job.append("FATAL\n")
    assert first.states_for(0) == {"unknown"} and "WantRemoteUpdates" in first["Problem"]


def test_remote_updates_default_to_the_io_proxy_that_every_parallel_job_has(watch_nodes):
    first, _ = watch_nodes(ErrorPattern="FATAL")
    first.job.ad.update(WantRemoteUpdates=None, WantIOProxy=True)
    first.job.append("FATAL\n")
    assert first.tick()["Rule"] == "error"


def test_each_node_must_fire_one_of_the_three_but_not_the_same(watch_nodes):
    first, _ = watch_nodes(Timeout=0.3)
    first.starter.shared["ChirpWatchdogNode1"] = f'"{START_DATE};spin;;rank 1 spins"'
    assert first.until_state("stuck")["Rule"] == "stall" and "on node 1 rank 1 spins" in first["Reason"]
