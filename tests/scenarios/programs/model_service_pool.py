"""Healthy. Worker threads ask a slow service while the main thread waits. None of them runs this file's code."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import requests

ask = partial(requests.Session().post, os.environ["URL"] + "/chat")
answers = list(ThreadPoolExecutor(2).map(ask, [bytes(2000)] * 9999))
