"""Training waits for an answer from its tracker, which only goes on logging."""

import multiprocessing
import time


def track(_):
    with open("tracker.log", "a", buffering=1) as log:
        while True:
            print(time.strftime("%T"), "sampled system metrics", file=log)
            time.sleep(0.5)


def log_metrics(tracker):
    tracker.recv()


ours, theirs = multiprocessing.Pipe()
multiprocessing.get_context("fork").Process(target=track, args=(theirs,)).start()
log_metrics(ours)
