"""Each situation is played with the bare command and under `run`. What the caller sees must be the same."""

import os
import pty
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from tests.support import COMMAND
from tests.support.waiting import has_ended, wait_for

WRAPPERS = {"bare": [], "stall": ["--stall-timeout", "1h"], "lines": ["--timeout", "1h", "--error-pattern", "FATAL"]}
MIXED = "sh -c 'for n in $(seq 300); do echo out $n; echo err $n >&2; done'"
OUTLIVED = "sh -c '(until [ -e go ]; do sleep 0.1; done; echo late; echo later >&2; touch done) & echo early'"
THEN = "; echo between; touch go; until [ -e done ]; do sleep 0.1; done"
# Scripts in which $RUN stands before the command.
SCRIPTS = {
    "input and status": "printf 'a\\0b' | $RUN sh -c 'cat; printf err >&2; exit 7'",
    "much output": "$RUN seq 500000 | cksum",
    "a slow reader": "$RUN seq 30000 | (sleep 2; cksum)",
    "order in a pipe": f"$RUN {MIXED} 2>&1 | cat",
    "order in a file": f"(echo before; $RUN {MIXED}; echo after) > log 2>&1; cat log",
    "order in a file that is opened twice": f"echo old > log; $RUN {MIXED} >> log 2>> log; cat log",
    "a file is still a file": "$RUN sh -c 'test -f /dev/stdout; echo one; echo $? > /dev/stdout' > log; cat log",
    "a child outlives it, into a pipe": f"$RUN {OUTLIVED}{THEN}",
    "a child outlives it, into a file": f"{{ $RUN {OUTLIVED}{THEN}; }} > log 2>&1; cat log",
    "a full device": "$RUN /bin/echo a > /dev/full",
    "a file that may not grow": "ulimit -f 1; $RUN sh -c 'trap \"\" XFSZ; seq 9999' > log; echo $?; wc log",
    "a file size limit kills": "ulimit -c 0 -f 1; ($RUN seq 9999 > log; echo $?) 2> /dev/null",
    "the reader leaves": "$RUN yes | head -1; echo ${PIPESTATUS[0]}",
    "the reader has left": "(until [ -e go ]; do sleep 0.1; done; $RUN /bin/echo a; echo $? >&2) | (exec <&-; > go)",
    "closed descriptors": "$RUN sh -c 'cat; echo a' <&- >&-",
    "no stderr": "$RUN sh -c 'test -e /proc/$$/fd/2; echo $?' 2>&-",
    "descriptors": "$RUN sh -c 'ls /proc/$$/fd; echo a >&5' 5> five; cat five",
    "it closes its output": "$RUN sh -c 'exec >&-; until [ -e go ]; do sleep 0.1; done' | (cat; touch go)",
    "it closes its input": "(yes; touch go) | $RUN sh -c 'exec <&-; until [ -e go ]; do sleep 0.1; done'",
    "it leaves its input unread": "seq 3 | ($RUN true; cat)",
    "arguments": "$RUN printf '[%s]' '' 'a b' -- --kill $'\\xff'",
    "environment": "ODD=$'\\xff=\\n' $RUN env | grep -av -e ^_CONDOR_ -e ^_= -e PWD= -e ^RUN= | sort",
    "limits": "umask 027; ulimit -n 99; $RUN sh -c 'umask; ulimit -a; nice'",
    "ignored signals": "trap '' HUP INT USR1; $RUN grep -E 'Sig(Ign|Blk)' /proc/self/status",
    "blocked signals": "env --block-signal=TERM --ignore-signal=CHLD $RUN grep -E 'Sig(Ign|Blk)' /proc/self/status",
    "a script with no #!": "echo 'echo $0 $1' > script; chmod +x script; $RUN ./script a",
    "a program for another machine": "printf '\\x7fELF\\0\\0' > odd; chmod +x odd; $RUN ./odd 2> /dev/null",
    "no such command": "$RUN ./missing 2> /dev/null",
    "no permission": "touch script; $RUN ./script 2> /dev/null",
    "it signals its parent": "trap 'touch go' USR1; $RUN sh -c 'kill -USR1 $PPID; sleep 2'; ls",
    "it dies": "ulimit -c 0; exec $RUN sh -c 'kill -SEGV $$'",
}
COUNTER = """
import os, signal, sys
if sys.argv[1:]:
    os.setpgid(0, 0)
wanted = signal.valid_signals() - {signal.SIGCHLD}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwaitinfo(wanted).si_signo) != signal.SIGRTMAX:
    print(number, flush=True)
"""
SIGNALS = [
    signal.Signals["SIG" + name] for name in ["TERM", "INT", "HUP", "QUIT", "USR1", "XCPU", "ALRM", "ABRT", "PIPE"]
]
SIGNALS += [signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT, signal.SIGRTMIN]


def environment():
    """Under a file size limit, Python would leave its cached modules cut short."""
    return {"PATH": os.environ["PATH"], "CONDOR_WATCHDOG_CONFIG": "/no/site/file", "PYTHONDONTWRITEBYTECODE": "1"}


def prefix(flags):
    return [str(COMMAND), "run", "--interval", "1", *flags, "--"] if flags else []


def start(command, folder, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    options = {"env": environment(), "start_new_session": True, **options}
    process = subprocess.Popen(["env", "--default-signal", *command], cwd=folder, **options)
    limit = threading.Timer(120, lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
    limit.daemon = True  # it ends the wait for a line that never comes
    limit.start()
    return process


def outcome(process):
    try:
        return *process.communicate(timeout=90), process.returncode
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise


def play_script(script, run, folder):
    return outcome(start(["bash", "-c", script], folder, env={**environment(), "RUN": " ".join(run)}))


def to_the_process(process, number):
    os.kill(process.pid, number)


def to_the_group(process, number):
    os.killpg(process.pid, number)


def to_each_process(process, number):
    pids = [process.pid, *(each.pid for each in psutil.Process(process.pid).children())]
    subprocess.run(["bash", "-c", f"kill -{int(number)} {' '.join(map(str, pids))}"], check=True)


def by_name(process, number):
    """To those of its processes that have the first one's name or command line."""
    first = psutil.Process(process.pid)
    for each in [first, *first.children()]:
        if each.name() == first.name() or each.cmdline() == first.cmdline():
            each.send_signal(number)


def play_signals(send, arguments, run, folder):
    """Each is sent once the one before has arrived, so that a double cannot merge with it."""
    command = [sys.executable, "-c", COUNTER, *arguments]
    process = start([*run, *command], folder, bufsize=0, start_new_session=False, preexec_fn=os.setpgrp)
    lines = [process.stdout.readline()]
    for number in SIGNALS:
        send(process, number)
        lines.append(process.stdout.readline())
    process.send_signal(signal.SIGRTMAX)
    stdout, stderr, status = outcome(process)
    return lines, stdout, re.sub(rb"condor_watchdog: (paused|ok)\n", b"", stderr), status  # its word on SIGCONT


def play_death(number, run, folder):
    process = start([*run, "sh", "-c", "ulimit -c 0; echo $$; exec sleep 600"], folder, bufsize=0)
    pid = int(process.stdout.readline())
    process.send_signal(number)
    wait_for(lambda: has_ended(pid), "the command's end")
    return outcome(process)


def play_job_control(run, folder):
    """At a terminal: Ctrl-Z, fg, a line of input, Ctrl-C."""
    terminal, inside = pty.openpty()
    (folder / "command").write_text(
        "trap 'echo int; exit 3' INT; echo ready; read a; echo $a; while :; do sleep 1; done"
    )
    script = f"set -m; {' '.join(run)} sh command; echo stopped $?; fg > /dev/null; echo ended $?"
    process = start(["setsid", "-wc", "bash", "-c", script], folder, stdin=inside, stderr=inside, bufsize=0)
    lines = []
    for keys in (b"\x1a", b"typed\n", b"\x03"):
        lines.append(process.stdout.readline())
        os.write(terminal, keys)
    seen = lines, outcome(process)
    os.close(terminal)
    os.close(inside)
    return seen


SITUATIONS = {
    **{name: partial(play_script, script) for name, script in SCRIPTS.items()},
    **{f"signals {send.__name__}": partial(play_signals, send, []) for send in (to_the_process, to_the_group)},
    **{f"signals {send.__name__}": partial(play_signals, send, []) for send in (to_each_process, by_name)},
    "signals to a group that it has left": partial(play_signals, to_the_group, ["own group"]),
    **{f"it dies of {each.name}": partial(play_death, each) for each in (signal.SIGXCPU, signal.SIGKILL)},
    "job control": play_job_control,
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_caller_sees_no_difference(situation, tmp_path):
    def play(name):
        (tmp_path / name).mkdir()
        return SITUATIONS[situation](prefix(WRAPPERS[name]), tmp_path / name)

    with ThreadPoolExecutor() as executor:
        bare, *wrapped = executor.map(play, WRAPPERS)
    assert wrapped == [bare] * len(wrapped)
