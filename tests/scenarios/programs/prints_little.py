"""Uses next to no CPU, and prints something new now and then."""

import datetime
import itertools
import sys
import time

LETTERS = str.maketrans("0123456789", "qrstuvwxyz")

for step in itertools.count():
    stamp = datetime.datetime.now().isoformat()
    forms = {
        "count": f"{stamp} finished task {step}\n",
        "name": f"{stamp} copied sample_{str(step).translate(LETTERS)}.fastq\n",
        "dots": ".",
        "date": f"{stamp} forecast for {datetime.datetime(2019, 3, 1) + datetime.timedelta(hours=step)}\n",
        "late": f"{stamp} WARN no worker has offered resources yet\n"
        if step < 2
        else f"{stamp} finished task {step}\n",
    }
    print(end=forms[sys.argv[1]], flush=True)
    time.sleep(1)
