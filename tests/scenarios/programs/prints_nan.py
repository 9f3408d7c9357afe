import itertools
import time

height = 1e100
for step in itertools.count():
    height = height * height - height
    print(f"step {step} max height {height}", flush=True)
    time.sleep(0.2)
