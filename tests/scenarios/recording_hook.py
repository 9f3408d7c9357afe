"""The hook, which also adds each tick's observations to the file that its argument names."""

import sys
from functools import partial

from condor_watchdog import hook
from condor_watchdog.tick import from_hook
from condor_watchdog.tick.recording import record


def append(runner):
    with open(sys.argv[1], "ab") as file:
        file.write(record(runner))


if __name__ == "__main__":
    from_hook.tick = partial(from_hook.tick, observer=append)
    raise SystemExit(hook.main())
