"""Works hard, and then uses about 2% of a core."""

import time


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


burn(0.7)
while True:
    burn(0.002)
    time.sleep(0.1)
