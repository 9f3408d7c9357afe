"""sqlite3 retries a database that another process has locked."""

import os
import signal
import sqlite3


def store():
    sqlite3.connect("runs.db", timeout=600).execute("create table runs (id)")


reading, writing = os.pipe()
if os.fork() == 0:
    holder = sqlite3.connect("runs.db")
    holder.execute("begin exclusive")
    os.write(writing, b"locked")
    signal.pause()
os.read(reading, 6)
store()
