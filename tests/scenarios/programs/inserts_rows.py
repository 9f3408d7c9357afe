import sqlite3
import time

database = sqlite3.connect("results.db", isolation_level=None)
database.execute("pragma journal_mode = memory")
database.execute("create table results (value)")
while True:
    database.execute("insert into results values (1)")
    print("inserted", flush=True)
    time.sleep(1)
