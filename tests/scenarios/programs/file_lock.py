"""The parent keeps a lock, and waits for a child that wants it."""

import fcntl
import os

with open("db.sqlite", "w") as database:
    fcntl.lockf(database, fcntl.LOCK_EX)
    if os.fork():
        os.wait()
    else:
        fcntl.lockf(database, fcntl.LOCK_EX)
