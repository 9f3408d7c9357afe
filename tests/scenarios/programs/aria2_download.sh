aria2c --no-conf --max-tries=0 --file-allocation=none "$URL/$1"
