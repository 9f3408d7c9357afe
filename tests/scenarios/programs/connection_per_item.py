"""Healthy. A connection for each item; what it prints stays in its buffer for hours."""

import itertools
import os
import time
import urllib.request

for number in itertools.count():
    print(number, len(urllib.request.urlopen(os.environ["URL"] + "/item").read()))
    time.sleep(20)
