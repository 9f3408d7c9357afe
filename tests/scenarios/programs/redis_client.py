"""Takes tasks from the list that it is given, or with `store` saves a result now and then. It prints nothing."""

import itertools
import sys
import time

import redis

server = redis.Redis(unix_socket_path=sys.argv[1], socket_timeout=None)
for number in itertools.count():
    if sys.argv[2] == "store":
        server.set(f"result {number}", number)
        time.sleep(15)
    else:
        server.blpop(sys.argv[2])
