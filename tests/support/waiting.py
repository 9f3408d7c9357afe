import time

import psutil


def wait_for(condition, what, seconds=30, step=0.02):
    """The condition's first true value. `what` may be a function, to describe the state at the time-out."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what() if callable(what) else what}")
        time.sleep(step)
    return value


def has_ended(pid):
    """One look decides, since a zombie may be reaped between two."""
    try:
        return psutil.Process(pid).status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return True
