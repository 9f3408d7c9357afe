"""A Dask task waits for a lock that nobody releases, while the cluster's heartbeats go on."""

import threading

from distributed import Client


def write_partition():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        client.submit(write_partition).result()
