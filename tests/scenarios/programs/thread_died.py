"""A thread ends with a traceback, and the main thread waits for its result."""

import queue
import threading

results = queue.Queue()
threading.Thread(target=lambda: results.put({}["patient 4711"])).start()
results.get()
