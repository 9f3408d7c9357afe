"""Deadlocks, while a library's thread or a sidecar goes on reporting."""

import importlib
import subprocess
import sys
import threading
from pathlib import Path

packages = Path(__file__).with_name("site-packages")
sys.path.append(str(packages))
if sys.argv[1] == "thread":
    importlib.import_module("tracker").start()
else:
    subprocess.Popen([sys.executable, packages / "tracker.py"])
lock = threading.Lock()
lock.acquire()
lock.acquire()
