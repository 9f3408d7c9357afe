"""A pool waits for the result of a worker that was killed, while a helper thread keeps waking."""

import multiprocessing
import os
import signal
import threading
import time


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def keep_waking():
    while True:
        time.sleep(0.1)


pool = multiprocessing.get_context("fork").Pool(2)
threading.Thread(target=keep_waking).start()
pool.map(die, [1])
