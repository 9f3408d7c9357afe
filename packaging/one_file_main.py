"""Where condor_watchdog.pyz starts: as the command, or with the one word `sweep` or `node` as those."""

import os
import signal
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit(f"condor_watchdog: Python 3.9 or newer is needed, and this is {sys.version.split()[0]}")

sys.path[0] = os.path.abspath(sys.path[0])  # a helper imports modules after it has left this folder
try:
    with open("/proc/self/comm", "w") as name:
        name.write("condor_watchdog")  # by which a tick tells our processes from the job's
except OSError:
    pass

if sys.argv[1:] == ["node"]:
    from condor_watchdog.node.check import main
elif sys.argv[1:] == ["sweep"] or os.path.basename(sys.argv[0]) == "condor_watchdog_sweep":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])  # a reconfig must not end us while the imports run
    sys.argv = [word for word in sys.argv if word != "sweep"]
    from condor_watchdog.sweep.daemon import main
else:
    from condor_watchdog.cli.main import main

sys.exit(main())
