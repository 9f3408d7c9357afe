"""The main thread dies of an exception, and another thread keeps the process."""

import threading

threading.Thread(target=threading.Event().wait).start()
raise MemoryError("cannot allocate the assembly graph")
