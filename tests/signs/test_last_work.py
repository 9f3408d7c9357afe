"""`LastWork`, the journal and the post-mortem's account, for hangs that are missed and for those that are not."""

import re
import shutil
import socket
import threading

import pytest

from condor_watchdog import limits
from condor_watchdog.probes.logs.new_output import NewOutput, NewOutputProbe
from tests.rules.simulation import HOUR, Simulation
from tests.support.jobs import python

TITLED = "import ctypes\nctypes.CDLL(None).prctl(15, b'x --key=hunter2', 0, 0, 0)\nwhile True: pass"
LISTENER = "import socket, sys\npeer = socket.create_connection(('127.0.0.1', sys.argv[1]))\n"
LISTENER += "print('begun', flush=True)\nwhile peer.recv(1 << 16): pass"


def last_work(job):
    watcher = job.watch(Timeout=2)
    assert watcher.states_for(4) == {"ok"}
    return watcher["LastWork"]


def test_a_monitors_log(job):
    job.start("while :; do echo $((RANDOM)) $((i += 1)); read -t 0.1 <> <(:); done > memory.log & sleep 600")
    assert last_work(job.settle("sleep")) == "new lines in memory.log"


def test_a_computing_sidecar(job):
    shutil.copy(shutil.which("sha256sum"), job.sandbox / "sidecar")
    job.start("./sidecar /dev/zero & echo begun; sleep 600").wait_for_output("begun")
    assert last_work(job) == "computing in sidecar"


def test_a_chatty_peer(job):
    def chatter():
        with server.accept()[0] as connection:
            while not done.wait(0.1):
                connection.sendall(bytes(2000))

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port, peer = server.getsockname()[1], threading.Thread(target=chatter)
        peer.start()
        try:
            job.start(python(LISTENER, port))
            assert last_work(job.wait_for_output("begun")) == f"data from 127.0.0.1:{port}"
        finally:
            done.set()
            peer.join()


def test_a_title_is_not_published(job):
    assert re.fullmatch(r"computing in python[\d.]*", last_work(job.start(python(TITLED)).wait_for_cpu(0.5)))


@pytest.mark.parametrize(
    ("name", "shown"),
    [("get?token=hunter2", "get?token=***"), ("a\x1b[2J$$(b)", "a[2J$ $(b)"), ("x" * 250, "..." + "x" * 97)],
)
def test_a_files_name_is_public_text(job, name, shown):
    watcher = job.start_idle().watch(Timeout="1h")
    job.append("a secret line\n", name)
    watcher.tick()
    job.append("another secret line\n", name)
    assert watcher.next_tick()["LastWork"] == f"new lines in {shown}"
    assert "secret" not in str(watcher.state()) and "hunter2" not in str(watcher.state()["execution"]["journal"])


def write(job, name):
    job.readings[NewOutputProbe] = NewOutput(True, 80, new_in=name) if name else NewOutput()
    job.tick(60)
    return job.results["LastWork"]


def test_it_changes_every_quarter_of_an_hour_and_once_more_when_the_work_stops():
    job = Simulation(Timeout=HOUR)
    named = [write(job, f"log{minute}") for minute in range(40)]
    assert list(dict.fromkeys(named)) == [f"new lines in log{minute}" for minute in (0, 15, 30)]
    assert {write(job, "") for _ in range(70)} == {"new lines in log39"} and job.results["State"] == "stuck"


def test_without_idle_it_names_what_was_life():
    lives, works = Simulation(StallTimeout=HOUR), Simulation(Timeout=HOUR)
    for job in (lives, works):
        job.tick(60, rate=500)
    assert (lives.results["LastWork"], works.results["LastWork"]) == ("I/O", None)


def test_the_journal_has_the_amounts_and_clocks_of_the_last_ticks():
    job = Simulation(Timeout=24 * HOUR)
    for _ in range(3 * limits.JOURNAL_TICKS):
        job.tick(60, cores=0.07)
    lines = job.state.execution.journal.lines
    assert len(lines) == limits.JOURNAL_TICKS
    assert lines[-1].partition(" ")[2] == (
        "life: CPU use (0.07 of 0.05 cores); too little: a busy process (0.07 of 0.1 cores); "
        "clocks: stall 0s, idle 5h, spin 0s"
    )


def test_the_post_mortem_shows_how_near_each_sign_came(job):
    job.start("echo start > early.log; while :; do echo tick; read -t 0.1 <> <(:); done").wait_for_output("tick")
    watcher = job.watch(chirp=True, Timeout=3, PostMortem=True)
    watcher.states_for(1)
    job.append("one more\n", "early.log")
    watcher.until_state("stuck")
    text = (watcher.state_folder / "post-mortem.txt").read_text()
    assert "Last work: new lines in early.log" in text
    assert "[##########] life  output in _condor_stdout" in text
    assert re.search(r"\[ {10}\] work  writes to files such as _condor_stdout \(\d+ of 10000 B/s\)", text)
