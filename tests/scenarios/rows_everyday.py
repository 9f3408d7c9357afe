"""Ten healthy and ten hung jobs that are common on a research pool, under `WatchdogTimeout` alone."""

from .rows_ordinary import hung
from .rows_paced import fine, slow
from .rows_reasons import needing
from .staging import SilentServer
from .staging_paced import OverTls, Service
from .staging_servers import Postgres, Redis

HEALTHY = [
    slow("`rsync` at 5 kB a second, out of sight", fine("everyday.sh rsync_slowly", needing("rsync"))),
    slow("SQLite gets a row now and then, out of sight", fine("everyday.py sqlite_elsewhere")),
    slow("aiohttp: each step prints `ok`", fine("everyday.py aiohttp_steps", Service)),
    slow("Node: each step prints the same line", fine("fetches.mjs step", Service)),
    slow("`curl` adds a record to a file, and the shell sleeps", fine("everyday.sh curl_into_a_file", OverTls)),
    slow("psycopg 3 over a Unix socket", fine("everyday.py psycopg_queries 20", Postgres)),
    slow("Stores a result in Redis over a Unix socket, and sleeps", fine("redis_client.py {socket} store", Redis)),
    slow("`xargs` with slow tasks", fine("everyday.sh xargs_with_slow_tasks")),
    slow("A slow tqdm loop beside `vmstat`", fine("everyday.py tqdm_beside_vmstat", needing("tqdm"))),
    slow("`requests`: a new connection every 100 s", fine("uses_requests.py asks_every 100 anew", Service)),
]

STUCK = [
    slow("`flock` waits beside `top`", hung("everyday.sh flock_beside_top", "stall", r"lock on /.*/cache\.lock")),
    slow("urllib3 retries and logs that", hung("uses_requests.py retries_inside", "idle", "repeats itself", OverTls)),
    slow("`psql` waits for a table's lock", hung("everyday.sh psql_waits_for_a_lock", "stall", "PGSQL", Postgres)),
    slow("`git clone` gets no answer", hung("everyday.sh git_clone {port}", "stall", ":{port}", SilentServer)),
    slow("One task of `xargs` reads a named pipe", hung("everyday.sh xargs_with_a_hung_task", "stall", "named pipe")),
    slow("asyncio waits beside its heartbeat", hung("everyday.py asyncio_with_a_heartbeat", "idle", "repeats itself")),
    slow("A pool's tasks wait for the pool", hung("everyday.py nested_futures", "stall", "in outer", needing("tqdm"))),
    slow("A shell waits for a service with `curl`", hung("everyday.sh until_curl", "idle", "repeats itself", OverTls)),
    slow("A recipe of `make` reads a named pipe", hung("everyday.sh make_reads_a_pipe", "stall", "named pipe")),
    slow("R waits for its input beside `sar`", hung("everyday.sh r_waits_beside_sar", "idle", "repeats itself")),
]
