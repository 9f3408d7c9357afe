"""A JVM is asked for its threads only just before its job leaves its slot."""

import re
import shutil
import subprocess

import pytest

from tests.support import COMMAND, Unavailable

SOURCE = """package lab;
import java.util.concurrent.locks.ReentrantLock;
public class Fit {
    static ReentrantLock a = new ReentrantLock(), b = new ReentrantLock();
    static void nap(long time) { try { Thread.sleep(time); } catch (InterruptedException e) { } }
    static void take(ReentrantLock one, ReentrantLock other) { one.lock(); nap(200);
        other.lock(); }
    public static void main(String[] words) throws Exception {
        System.out.println("begun");
        if (words[0].equals("sleeps")) while (true) nap(1000);
        Thread one = new Thread(() -> take(a, b), "reader"), two = new Thread(() -> take(b, a), "writer");
        one.start(); two.start(); one.join();
    }
}
"""


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    if not shutil.which("javac"):
        raise Unavailable("this needs javac")
    folder = tmp_path_factory.mktemp("classes")
    (folder / "Fit.java").write_text(SOURCE)
    subprocess.run(["javac", "-d", folder, folder / "Fit.java"], check=True)
    return ["java", "-cp", str(folder), "lab.Fit"]


def held(job, command):
    return job.start(command).wait_for_output("begun").watch_to_hold(StallTimeout=1).until_state("stuck")


def test_a_deadlock_that_the_jvm_has_found(job, java):
    watcher = held(job, [*java, "deadlocks"])
    assert (watcher["Where"], watcher["Cause"]) == ("Fit.java:7 in Fit.take", "deadlock")
    assert 'the JVM has found among the threads "reader" and "writer"' in watcher["Reason"]
    assert "Fit.java:7" in watcher.starter.shared["ChirpWatchdogReason"] and "Fit.java:7" in watcher["Hangs"]
    post_mortem = watcher.copy()["post-mortem.txt"].decode()
    assert "* Fit.take  Fit.java:7" in post_mortem and "Idle threads of the runtime" in post_mortem
    assert post_mortem.count("\n") < 70


@pytest.mark.parametrize("has_grant", [True, False])
def test_the_dump_is_asked_for_once_and_is_not_the_job_going_on(job, java, has_grant):
    job.start([*java, "deadlocks"]).wait_for_output("begun")
    watcher = job.watch_to_hold(Timeout=3, StallTimeout=3, PostMortem=None if has_grant else False)
    assert watcher.until_state("stuck").states_for(2) == {"stuck"} and watcher["Where"] == "Fit.java:7 in Fit.take"
    assert (watcher["Episodes"], watcher["Recoveries"]) == (1, 0) and job.is_unharmed()
    assert job.stdout.read_text().count("Full thread dump") == 1
    assert list(watcher.starter.folders) == ["watchdog.12.0"] * has_grant


def test_through_a_pipe(job, java):
    watcher = held(job, f"{' '.join(java)} sleeps | cat")
    assert re.search(r"at Fit\.java:5 in Fit\.nap, .* sleeps or polls", watcher["Reason"])


def test_a_jvm_that_does_not_catch_the_signal_gets_none(job, java):
    held(job, [java[0], "-Xrs", *java[1:], "sleeps"])
    assert job.is_unharmed() and "thread dump" not in job.stdout.read_text()


@pytest.mark.parametrize("why", ["it was spared", "the site forbids stacks"])
def test_a_jvm_is_not_asked_if(job, java, why):
    watcher = job.start([*java, "sleeps"]).wait_for_output("begun").watch_to_hold(StallTimeout=1)
    if why == "it was spared":
        watcher.starter.shared["WatchdogAction"] = '"report"'
    else:
        watcher.site_file.write_text("AllowStacks = false")
    watcher.until_state("stuck")
    assert job.stdout.read_text() == "begun\n" and job.is_unharmed()


def test_run_with_kill(java, tmp_path):
    flags = ["--interval", "0.5", "--stall-timeout", "2", "--kill", "--"]
    done = subprocess.run([COMMAND, "run", *flags, *java, "deadlocks"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 124 and "at Fit.java:7 in Fit.take" in done.stderr
