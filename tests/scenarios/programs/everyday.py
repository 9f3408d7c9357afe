"""Everyday jobs of a research pool, one for each word."""

import asyncio
import itertools
import logging
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def sqlite_elsewhere():
    database = sqlite3.connect("../runs.db", isolation_level=None)
    database.execute("create table runs (id)")
    for number in itertools.count():
        database.execute("insert into runs values (?)", [number])
        time.sleep(40)


async def aiohttp_steps():
    import aiohttp

    async with aiohttp.ClientSession() as session:
        while True:
            async with session.get(os.environ["URL"] + "/step") as answer:
                await answer.read()
            print("ok", flush=True)


def psycopg_queries():
    import psycopg

    with psycopg.connect(autocommit=True) as database:
        while True:
            database.execute(f"select pg_sleep({sys.argv[2]})").fetchall()


def tqdm_beside_vmstat():
    from tqdm import trange

    with open("vmstat.log", "w") as log, subprocess.Popen(["vmstat", "10"], stdout=log):
        for _ in trange(1000):
            time.sleep(50)


async def asyncio_with_a_heartbeat():
    async def beat():
        while True:
            logging.warning("heartbeat: 1 task, 0 results")
            await asyncio.sleep(10)

    logging.basicConfig(format="%(asctime)s %(message)s")
    await asyncio.gather(beat(), asyncio.Queue().get())


def nested_futures():
    from tqdm import tqdm

    with ThreadPoolExecutor(2) as pool:

        def outer(number):
            time.sleep(1)
            return pool.submit(abs, number).result()

        list(tqdm(pool.map(outer, range(8)), total=8))


if coroutine := globals()[sys.argv[1]]():
    asyncio.run(coroutine)
