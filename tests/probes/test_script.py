import psutil
import pytest

from tests.support.waiting import wait_for


@pytest.fixture
def watch(job):
    def watch(script, **settings):
        (job.sandbox / "probe").write_text(f"#!/bin/sh\n{script}\n")
        (job.sandbox / "probe").chmod(0o755)
        watcher = job.watch(Probe="probe", **settings)
        watcher.site_file.write_text("AllowProbe = true")
        watcher.environment["CONDOR_PRIVATE_INHERIT"] = "session key"
        return watcher

    job.start_idle()
    return watch


def probed(results):
    return {name.removeprefix("Probe"): value for name, value in results.items() if name.startswith("Probe")}


def test_gets_the_ad_and_a_clean_environment_at_its_own_interval(job, watch):
    watcher = watch("""env > env; echo >> runs; grep ^JobPid; echo '# note'; echo 'Text="a \\"b\\""'; echo Ok = true""")
    printed = watcher.tick()
    assert probed(printed) == {"JobPid": job.pid, "Text": 'a "b"', "Ok": True} and list(printed)[-1] == "Current"
    assert "session key" not in (job.sandbox / "env").read_text()
    assert probed(watcher.tick()) == {} and (job.sandbox / "runs").read_text() == "\n"


@pytest.mark.parametrize(
    ("script", "problem", "values"),
    [
        ("exec yes", "more than 65536 bytes", 0),
        ("echo A = 1; kill -SEGV $$", "signal 11", 0),
        ("echo A = 1; exit 3", "status 3", 0),
        ("echo 'Stuck = JobStatus == 2'; printf '\\377\\0\\n'; echo A = 1", "no Name = literal", 1),
        ("seq 30 | sed 's/.*/V& = &/'", "more than 20", 20),
    ],
)
def test_bad_probe_costs_a_problem_and_nothing_else(watch, script, problem, values):
    watcher = watch(script, StallTimeout=0.3).until_state("stuck")
    assert problem in watcher["Problem"] and len(probed(watcher.results)) == values


def test_value_that_is_no_longer_given_becomes_undefined(job, watch):
    watcher = watch("cat values", ProbeInterval=0)
    job.append("A = 1\nB = 2\n", "values")
    watcher.tick()
    (job.sandbox / "values").write_text("b = 3\n")
    assert probed(watcher.tick()) == {"A": None, "B": 3}


def test_what_it_leaves_behind_is_ended(job, watch):
    assert probed(watch("(setsid sleep 60 & echo Pid = $!)").tick()).keys() == {"Pid"}
    assert not [
        each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(job.sandbox) and each.pid != job.pid
    ]


def test_hanging_probe_delays_no_verdict_and_is_ended(job, watch):
    watcher = watch("echo $$ > ../pid; exec sleep 600", StallTimeout=0.5)
    with watcher.spawn() as first:
        wait_for(lambda: (job.folder / "pid").exists(), "the probe")
        watcher.until_state("stuck")
        assert b"timed out after 30 s" in first.communicate(timeout=60)[0]
    assert not psutil.pid_exists(int((job.folder / "pid").read_text()))


@pytest.mark.parametrize(
    ("site", "ad", "why"), [("", {}, "AllowProbe"), ("AllowProbe = true", {"WantContainer": True}, "container")]
)
def test_runs_only_where_allowed(job, watch, site, ad, why):
    watcher = watch("touch ran")
    watcher.site_file.write_text(site)
    job.ad.update(ad)
    assert why in watcher.tick()["Problem"] and not (job.sandbox / "ran").exists()
