"""Logs a step, and then hangs; or with `works` goes on. wandb's service samples the machine meanwhile."""

import itertools
import os
import sys
import threading
import time

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", HOME=os.getcwd())
import wandb

run = wandb.init()
print("begun", flush=True)
for step in itertools.count():
    run.log({"loss": 1 / (step + 1)})
    if "works" not in sys.argv:
        threading.Event().wait()
    print("step", step, flush=True)
    time.sleep(40)
