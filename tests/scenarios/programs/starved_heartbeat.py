"""One long call keeps the interpreter's lock from the heartbeat thread."""

import threading
import time
from pathlib import Path


def beat():
    while True:
        Path("heartbeat").touch()
        time.sleep(0.2)


threading.Thread(target=beat).start()
sum(range(10**15))
