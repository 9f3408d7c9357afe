"""The time and peak memory of the tick that finds a large job stuck, reads its stacks and sends its post-mortem."""

import sys
import tempfile
import time
from pathlib import Path

from tests.support import HOOK
from tests.support.jobs import Job, parse_results

from .measuring import cost

MOST_SECONDS, MOST_MEGABYTES = 15, 200
WORK = "import os, threading, time\ndef work(): time.sleep(3600)\n"
READY = "print('all there', flush=True); work()\n"
# name: (program, threads whose Python frames the post-mortem must have)
CASES = {
    "64 Python processes": (WORK + "for _ in range(63):\n    os.fork() or work()\n" + READY, 64),
    "1,000 Python threads": (WORK + "for _ in range(999): threading.Thread(target=work).start()\n" + READY, 1000),
}


def measure(source):
    """Seconds, CPU seconds, megabytes, and how many threads were seen in the job's function."""
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder))
        try:
            (job.sandbox / "job.py").write_text(source)
            job.start([sys.executable, "job.py"]).wait_for_output("all there", 300)
            watcher = job.watch(chirp=True, StallTimeout=1, PostMortem=True)
            for _ in range(60):
                time.sleep(0.5)
                began = time.monotonic()
                milliseconds, megabytes, printed = cost([HOOK], watcher.stdin(), watcher.environment)
                if parse_results(printed).get("State") == "stuck":
                    ((_, text),) = watcher.starter.files.values()
                    return time.monotonic() - began, milliseconds / 1000, megabytes, threads_at_work(text.decode())
            raise AssertionError("the job was never found stuck")
        finally:
            job.close()


def threads_at_work(text):
    blocks = text.partition("\nThreads, ")[2].partition("\n")[2].split("\n\n")
    firsts = [block.split()[0] for block in blocks if "* work " in block]
    return sum(int(word) if word.isdigit() else 1 for word in firsts)


def main():
    print("| The tick that finds it stuck | Seconds | CPU seconds | Peak MB | Stacks read |\n|" + "---|" * 5)
    missed = False
    for case, (source, threads) in CASES.items():
        seconds, cpu, megabytes, read = measure(source)
        missed |= seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES
        print(f"| {case} | {seconds:.1f} | {cpu:.1f} | {megabytes:.0f} | {read} of {threads} |", flush=True)
    return f"A limit was missed: {MOST_SECONDS} s or {MOST_MEGABYTES} MB." if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
