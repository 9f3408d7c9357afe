"""Healthy. One lasting connection, a page every 10 s, and no output until the end."""

import os
import time

import requests

session, pages = requests.Session(), []
while True:
    pages.append(session.get(os.environ["URL"] + "/item").content)
    time.sleep(10)
