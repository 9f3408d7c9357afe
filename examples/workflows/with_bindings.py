"""python with_bindings.py [TIMEOUT]. The job hangs, and its log tells of the removal."""

import sys

import htcondor2

TIMEOUT = sys.argv[1] if sys.argv[1:] else "1h"

job = {
    "executable": "/bin/sleep",
    "arguments": "9999",
    "log": "bindings.events",
    "MY.WatchdogTimeout": f'"{TIMEOUT}"',
    "MY.WatchdogAction": '"remove"',
}
cluster = htcondor2.Schedd().submit(htcondor2.Submit(job)).cluster()
for event in htcondor2.JobEventLog(job["log"]).events(stop_after=None):
    if event.cluster == cluster and event.type == htcondor2.JobEventType.JOB_ABORTED:
        print(event["Reason"])
        break
