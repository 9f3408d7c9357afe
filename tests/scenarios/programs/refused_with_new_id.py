"""Hung. Every try fails alike, but for its id."""

import os
import time

import requests

session = requests.Session()
while (answer := session.get(os.environ["URL"] + "/busy")).status_code == 503:
    print(time.ctime(), "request", answer.text, "failed with 503, retrying", flush=True)
    time.sleep(30)
