"""Runs outside the job: a Dask scheduler, whose first worker gets a task that hangs."""

import threading

from distributed import Client, LocalCluster


def merge_partitions():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


if __name__ == "__main__":
    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
    print(cluster.scheduler_address, flush=True)
    Client(cluster).submit(merge_partitions).result()
