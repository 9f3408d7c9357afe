"""The parent waits for the result of a worker that was killed, and has not asked what became of it."""

import multiprocessing
import os
import signal


def collect(results):
    return results.get()


context = multiprocessing.get_context("fork")
context.Process(target=lambda: os.kill(os.getpid(), signal.SIGKILL)).start()
collect(context.Queue())
