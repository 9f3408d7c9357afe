"""Shows its progress in one of the ways that programs have."""

import itertools
import sys
import time

for step in itertools.count():
    forms = {
        "backspaces": f"\b\b\b\b\b{step:4}%",
        "dots": "." if step else "Solving ",
        "second": f"chunk 1/4, record {step}/90000\n",
        "bar": f"\r{step % 2 * 50:3}%|{'#' * (step % 2 * 5):10}| {step % 2}/2 [00:00<00:01]",
        "lines": f"step {step}\n",
    }
    print(end=forms[sys.argv[1]], flush=True)
    time.sleep(0.3)
