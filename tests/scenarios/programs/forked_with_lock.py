"""Workers are forked while a lock is held. One of them needs it, and its siblings are idle."""

import multiprocessing
import threading

cache_lock = threading.Lock()


def load_item(index):
    if index == 2:
        cache_lock.acquire()
    return index


with cache_lock:
    pool = multiprocessing.get_context("fork").Pool(3)
pool.map(load_item, range(4), chunksize=1)
