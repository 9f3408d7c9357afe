"""A Dask cluster whose tasks are slow and use next to no CPU; or whose one task waits for a lock."""

import sys
import threading
import time

from distributed import Client, LocalCluster


def merge_partitions():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


def crunch(number):
    end = time.process_time() + 0.3
    while time.process_time() < end:
        number += 1
    return number


if __name__ == "__main__":
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with Client(cluster) as client:
        print("cluster is up", flush=True)
        while True:
            (client.submit(merge_partitions) if sys.argv[1] == "hung" else client.submit(crunch, time.time())).result()
