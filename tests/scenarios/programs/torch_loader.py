"""A DataLoader's workers are forked while a lock is held."""

import threading

from torch.utils.data import DataLoader, Dataset

cache_lock = threading.Lock()


class Images(Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        if index == 3:
            cache_lock.acquire()
        return index


with cache_lock:
    batches = iter(DataLoader(Images(), num_workers=2, multiprocessing_context="fork"))
for batch in batches:
    print(batch, flush=True)
