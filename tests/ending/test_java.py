"""A JVM is asked for its threads only while its job is being ended."""

import re
import shutil
import subprocess

import pytest

from tests.ending.test_steps import IN_THE_SHADOW, MARKED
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
    job.start(command).wait_for_output("begun").ad.update(MARKED)
    watcher = job.watch(chirp=True, StallTimeout=1)
    watcher.starter.shared.update(IN_THE_SHADOW)
    return watcher.until_state("stuck")


def test_a_deadlock_that_the_jvm_has_found(job, java):
    watcher = held(job, [*java, "deadlocks"])
    assert (watcher["Where"], watcher["Cause"]) == ("Fit.java:7 in Fit.take", "deadlock")
    assert 'the JVM has found among the threads "reader" and "writer"' in watcher["Reason"]
    assert "Fit.java:7" in watcher.starter.shared["ChirpWatchdogReason"] and "Fit.java:7" in watcher["Hangs"]
    post_mortem = job.stderr.read_text()
    assert "* Fit.take  Fit.java:7" in post_mortem and "Idle threads of the runtime" in post_mortem
    assert post_mortem.count("\n") < 70


def test_through_a_pipe(job, java):
    watcher = held(job, f"{' '.join(java)} sleeps | cat")
    assert re.search(r"at Fit\.java:5 in Fit\.nap, .* sleeps or polls", watcher["Reason"])


def test_a_jvm_that_does_not_catch_the_signal_gets_none(job, java):
    held(job, [java[0], "-Xrs", *java[1:], "sleeps"])
    assert job.process.wait(20) == -15 and "thread dump" not in job.stdout.read_text()


def test_a_mere_verdict_asks_for_nothing(job, java):
    watcher = job.start([*java, "sleeps"]).wait_for_output("begun").watch(StallTimeout=1).until_state("stuck")
    assert "sleeps or polls" in watcher["Reason"] and job.stdout.read_text() == "begun\n" and job.is_unharmed()


def test_run_with_kill(java, tmp_path):
    flags = ["--interval", "0.5", "--stall-timeout", "2", "--kill", "--"]
    done = subprocess.run([COMMAND, "run", *flags, *java, "deadlocks"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 124 and "at Fit.java:7 in Fit.take" in done.stderr
