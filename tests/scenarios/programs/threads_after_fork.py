"""polars has started its threads before the pool forks."""

import multiprocessing

import polars


def shard(path):
    return polars.read_parquet(path).sort("a").height


polars.DataFrame({"a": range(100000)}).write_parquet("table.parquet")
shard("table.parquet")
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(shard, ["table.parquet"] * 2)
