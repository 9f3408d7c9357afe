"""Reads a file that is not in memory: page by page through a mapping, or in one long call."""

import mmap
import os
import sys

how, name = sys.argv[1:]
with open(name, "rb", buffering=0) as file:
    while True:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if how == "mapped":
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as table:
                table.madvise(mmap.MADV_RANDOM)
                sum(table[at] for at in range(0, len(table), 4096))
        else:
            os.pread(file.fileno(), 1 << 26, 0)
