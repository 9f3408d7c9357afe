"""With `bar` a bar of # grows, and otherwise a count of things rises."""

import sys
import time

for step in range(1, 100):
    text = f"\r[{'#' * step:<100}]" if sys.argv[1] == "bar" else f"tried {step * 37} of 5000 seeds\n"
    print(text, end="", flush=True)
    time.sleep(30)
