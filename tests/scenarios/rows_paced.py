"""Slow work, and the hangs that look like it, each with its real periods and under `WatchdogTimeout` alone."""

from .rows import ONE_TIMEOUT, Case, Row
from .staging_paced import (
    DaskScheduler,
    DeadMountWithoutWchan,
    Evicting,
    EvictingOnceBegun,
    EvictingWithClosedPort,
    EvictingWithService,
    OverEthernet,
    OverTls,
    Service,
    SlowMountWithoutWchan,
)


def fine(command, staging=""):
    return Case(command, {"any": ONE_TIMEOUT}, staging=staging, is_paced=True)


def served(*commands):
    return [fine(command, stage) for command in commands for stage in (Service, OverEthernet, OverTls)]


def hung(command, rule, reason, staging=Evicting, **results):
    return Case(command, {rule: ONE_TIMEOUT}, reason, staging, results, is_paced=True)


def slow(kind, *cases):
    return Row(kind, *cases, third_party=True, slow=True)


HEALTHY = [
    Row("Fetches a page now and then over one connection, into memory", *served("pages_into_memory.py")),
    Row("The same with a connection for each item", *served("connection_per_item.py")),
    Row(
        "Asks a slow service, from the main thread, asyncio or a pool",
        *served("asks_a_service.py slow_calls", "asks_a_service.py from_asyncio", "model_service_pool.py"),
    ),
    Row(
        "Downloads or uploads 5 kB a second, with no file",
        *served("trickle_into_pipe.sh", "asks_a_service.py download", "asks_a_service.py upload"),
    ),
    Row("Gets a page, says the same line, and sleeps out a rate limit", *served("asks_a_service.py rate_limited")),
    slow("The same in R", fine("rate_limited.R", Service), fine("rate_limited.R", OverEthernet)),
    Row(
        "Silently polls a service that says its request is queued",
        *served("asks_a_service.py queued", "asks_a_service.py queued_anew"),
    ),
    Row(
        "Computes at 1 to 3% of a core in bursts, itself or by a tool",
        *map(fine, ["computes_in_bursts.py", "small_bursts.py", "small_bursts.py threads", "bursts_by_a_tool.sh"]),
    ),
    Row(
        "Prints new ids, a model's time or timings, now and then",
        *(fine(f"counts_slowly.py {form}") for form in ("id", "model", "took")),
    ),
    Row("Looks files up on a slow mount, with no `wchan`", fine("looks_files_up.py {mount}", SlowMountWithoutWchan)),
]

STUCK = [
    Row(
        "A poller, a JVM or a `wget` retry whose pages are evicted",
        hung("evictable_poller.sh", "stall", "poller .* is polling", EvictingOnceBegun),
        hung("JvmDeadlock.java", "stall", "blocked on monitors"),
        hung("wget_retries.sh {port}", "idle", "repeats itself", EvictingWithClosedPort),
    ),
    slow("A Node timer whose pages are evicted", hung("node_timer.sh", "stall", "node")),
    slow(
        "`rclone` with its meter, on a server that stalls",
        hung("rclone_stalled.sh", "idle", "repeats itself", EvictingWithService),
    ),
    Row("Says for how long it has been inactive", hung("repeats_itself.py inactive", "idle", "repeats itself")),
    Row(
        "The same failure with a new id each time",
        hung("refused_with_new_id.py", "idle", "repeats itself", EvictingWithService),
    ),
    Row("Only a lock file's time moves", hung("refreshes_its_lock.sh", "idle", "named pipe")),
    Row("Repeats itself into 100 logs", hung("repeats_itself.py logs", "idle", r"repeats itself in worker\d+\.log")),
    Row(
        "A library's thread or a sidecar reports while the job's code waits",
        hung("hangs_beside_tracker.py thread", "idle", r"hangs_beside_tracker\.py:\d+", EvictingWithService),
        hung("hangs_beside_tracker.py sidecar", "idle", r"hangs_beside_tracker\.py:\d+", EvictingWithService),
    ),
    slow("A Dask worker with a hung task", hung("dask worker", "idle", "in merge_partitions", DaskScheduler)),
    Row(
        "Polls a service, and repeats its line",
        hung("asks_a_service.py says_queued", "idle", "repeats itself", EvictingWithService),
        hung("asks_a_service.py says_queued_anew", "idle", "repeats itself", EvictingWithService),
    ),
    Row(
        "A task hangs under a wrapper that polls its memory",
        hung("memory_poller.sh", "idle", r"\bwc \(pid \d+\) waits"),
    ),
    Row("Polls for a file 200 times a second", hung("repeats_itself.py polls", "stall", "is polling")),
    Row(
        "An open client only sends pings",
        hung("asks_a_service.py pings", "stall", "the peer still answers", EvictingWithService, Cause="slow peer"),
    ),
    Row(
        "A mount stops answering, with no `wchan`",
        hung("looks_files_up.py {mount}", "stall", "waits for the mount {mount}", DeadMountWithoutWchan),
    ),
]
