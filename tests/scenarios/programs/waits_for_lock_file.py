"""Waits for a lock file that a killed job has left, and keeps saying so."""

import logging
import os
import time

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
os.close(os.open("model.lock", os.O_CREAT))
began = time.time()
while os.path.exists("model.lock"):
    logging.info("Still waiting to acquire lock on model.lock (elapsed: %.1f seconds)", time.time() - began)
    time.sleep(0.4)
