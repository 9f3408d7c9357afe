"""joblib's multiprocessing backend waits for ever for a worker that was killed."""

import os
import signal

from joblib import Parallel, delayed


def fit(fold):
    if fold == 1:
        os.kill(os.getpid(), signal.SIGKILL)


def search():
    Parallel(2, backend="multiprocessing")(delayed(fit)(fold) for fold in range(3))


search()
