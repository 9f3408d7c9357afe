import shlex
import textwrap

import classad2
import pytest

from condor_watchdog.cli.queue import screen
from condor_watchdog.cli.queue.explanation import explain, headline
from condor_watchdog.cli.queue.groups import group, lines_of_groups
from condor_watchdog.cli.queue.job_files import JobFile
from condor_watchdog.cli.queue.jobs import QueuedJob
from tests.support.job_records import healthy, held, record, stuck


def hung(proc, peer="10.0.0.9:443", **attributes):
    results = stuck(Cause="silent peer", WaitsFor=peer, Where="get.py:3 in <module>")
    return QueuedJob(held(results, ProcId=proc, **attributes))


def commands(jobs):
    lines = lines_of_groups(group(jobs), "ClusterId == 12", ["-name", "ap"], {})
    return [shlex.split(line.text)[3:] for line in lines if line.text.startswith("condor_release -name ap")]


def test_a_command_releases_only_its_own_groups_holds():
    jobs = [hung(0, "other:80"), hung(1), hung(2), hung(3, JobStatus=2), hung(4, HoldReasonCode=1)]
    assert commands(jobs) == [["12.1", "12.2"], ["12.0"]]


def test_many_jobs_are_named_by_a_constraint():
    [[flag, text], _] = commands([*map(hung, range(500)), hung(500, "other:80")])

    def matches(job):
        ad = classad2.ClassAd({name: it for name, it in job.record.items() if it is not None and " " not in name})
        return classad2.ExprTree(text).eval(ad) is True

    others = [hung(1, "other:80"), hung(1, ClusterId=13), hung(1, HoldReasonSubCode=0)]
    assert flag == "-constraint" and matches(hung(1)) and not any(map(matches, others))


@pytest.mark.parametrize("peer", ['" || true || "', "a\\", "'; rm -r ~; '"])
def test_a_jobs_text_gets_into_no_command(peer):
    assert commands([hung(proc, peer) for proc in range(50)]) == [[f"12.{proc}" for proc in range(50)]]


@pytest.mark.parametrize("whole", [False, True])
def test_what_does_not_fit_a_screen_is_pointed_at(capsys, whole):
    lines = lines_of_groups(group([hung(proc, f"10.0.0.{proc}:443") for proc in range(40)]), "true", [], {})
    screen.show_screen(lines, "more", whole)
    shown = capsys.readouterr().out.splitlines()
    releases, headings = (sum(word in line for line in shown) for word in ("condor_release", "waiting for"))
    assert releases == headings and (releases == 40 if whole else len(shown) < 24 and shown[-1] == "more")


def test_the_evidence_gives_way_to_the_reason(capsys):
    evidence = " | ".join([*(f"> worker {pid} S futex(?)" for pid in range(40)), "log: first", "log: last"])
    job = QueuedJob(held(stuck(Evidence=evidence, Where="fit.py:8 in save")))
    screen.show_screen(explain(job, [], JobFile("", []), []), "more", False)
    shown = capsys.readouterr().out
    assert shown.count("\n") < 24 and shown.index("What to do") < shown.index("fit.py:8") < shown.index("  last")


def test_the_longest_texts_are_cut_to_fit_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(screen, "width", lambda: 80)
    monkeypatch.setenv("LINES", "24")
    job = QueuedJob(held(stuck(Reason="rank waits, " * 80, Problem="unseen; " * 100, Where="fit.py:8 in save")))
    screen.show_screen(explain(job, [], JobFile("", []), []), "more", False)
    shown = capsys.readouterr().out.splitlines()
    assert sum(len(textwrap.wrap(line, 80)) for line in shown) < 24 and shown[-1] == "more"
    assert any("condor_release 12.0" in line for line in shown) and any("fit.py:8" in line for line in shown)


@pytest.mark.parametrize(
    ("ad", "is_sites_choice", "said"),
    [
        (record({}, JobStatus=2), None, "It has no watchdog setting, and no report."),
        (record({}, JobStatus=2), True, "and the site watches it. No report yet."),
        (record({}, JobStatus=2, WatchdogTimeout="1h"), True, "is running. No report yet."),
        (record({}, JobStatus=2), False, "and is not watched."),
        (record({}, JobStatus=2, Watchdog=False), True, "and is not watched."),
        (record({}, JobStatus=2, Cmd="condor_watchdog.pyz"), False, "and no report."),
        (held(healthy(), HoldReasonCode=34), None, "but not by the watchdog. The watchdog's last verdict was: ok."),
    ],
)
def test_a_job_is_called_unwatched_only_where_that_is_known(ad, is_sites_choice, said):
    job = QueuedJob(ad)
    job.is_sites_choice = is_sites_choice
    assert headline(job).endswith(said)
