"""python with_dask.py [TIMEOUT]. The task hangs on its first try."""

import pathlib
import sys
import time

from dask.distributed import Client
from dask_jobqueue import HTCondorCluster

TIMEOUT = sys.argv[1] if sys.argv[1:] else "1h"


def task(flag):
    if not flag.exists():
        flag.touch()
        time.sleep(9999)
    return "done"


directives = {"+WatchdogTimeout": f'"{TIMEOUT}"', "+WatchdogAction": '"remove"'}
with HTCondorCluster(cores=1, memory="500MB", disk="100MB", job_extra_directives=directives) as cluster:
    cluster.adapt(maximum_jobs=1)
    with Client(cluster) as client:
        print(client.submit(task, pathlib.Path("tried").absolute()).result())
