"""Asks the service with `requests` in one of several ways. With `anew`, each request has its own connection."""

import logging
import os
import sys
import time

import requests
import urllib3

URL = os.environ["URL"]
client = requests if "anew" in sys.argv else requests.Session()


def same_line():
    client.get(URL + "/step")
    print("INSERT 0 1000", flush=True)


def rate_limited():
    while client.get(URL + "/page").ok:
        time.sleep(1)
    print("Rate limited, sleeping 60 s", flush=True)
    time.sleep(60)


def retries():
    print(f"{client.get(URL + '/busy').status_code}, retrying", flush=True)
    time.sleep(20)


def retries_and_saves():
    """It works, though only a file out of sight shows that."""
    with open(os.environ["ELSEWHERE"], "a") as results:
        print(client.get(URL + "/page").text * 8, file=results)
    print("cache miss: could not find the record, fetching it", flush=True)
    time.sleep(20)


def retries_inside():
    logging.basicConfig(level=logging.DEBUG, format="%(asctime)s %(message)s")
    retry = urllib3.Retry(total=None, status_forcelist=[503], backoff_factor=10, backoff_max=25)
    client.mount(URL, requests.adapters.HTTPAdapter(max_retries=retry))
    client.get(URL + "/busy")


def asks_every():
    client.get(URL + "/page")
    time.sleep(float(sys.argv[2]))


while True:
    globals()[sys.argv[1]]()
