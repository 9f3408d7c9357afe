"""A FUSE file system with one file, `data.log`, that stops answering on SIGUSR1 and goes on at SIGUSR2.

While it hangs it still reads the requests, which is what makes their senders survive SIGKILL.
"""

import ctypes
import errno
import os
import select
import signal
import struct
import sys
import time

LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, INIT, OPENDIR, READDIR, RELEASEDIR = 1, 2, 3, 14, 15, 18, 26, 27, 28, 29
UNANSWERED = (FORGET, 36, 42)  # with INTERRUPT and BATCH_FORGET
NAME = b"data.log"
mount_point, backing_file, latency = *sys.argv[1:3], float(sys.argv[3])


def attributes(node):
    status = os.stat(backing_file)
    mode, size = (0o40755, 0) if node == 1 else (0o100644, status.st_size)
    seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
    return struct.pack("6Q10I", node, size, 0, 0, seconds, 0, 0, nanoseconds, 0, mode, 1, 0, 0, 0, 4096, 0)


def reply(operation, node, body):
    """Bytes, or an error number."""
    if operation == INIT:
        return struct.pack("4I2HI40x", 7, 31, 0, 0, 0, 0, 4096)
    if operation == GETATTR:
        return bytes(16) + attributes(node)
    if operation == LOOKUP:
        return struct.pack("Q32x", 2) + attributes(2) if body.rstrip(b"\0") == NAME else errno.ENOENT
    if operation in (OPEN, OPENDIR):
        return struct.pack("QI4x", 0, not latency)  # no page cache, but for a slow mount, which is to be mapped
    if operation in (READ, READDIR):
        offset, size = struct.unpack_from("8xQI", body)
        if operation == READDIR:
            return b"" if offset else struct.pack("2Q2I", 2, 1, len(NAME), 8) + NAME
        with open(backing_file, "rb") as file:
            return os.pread(file.fileno(), size, offset)
    return b"" if operation in (RELEASE, RELEASEDIR) else errno.ENOSYS


def switch(number, _):
    global hung
    hung = number == signal.SIGUSR1
    os.write(1, b"switched\n")


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
assert ctypes.CDLL(None).mount(b"test", mount_point.encode(), b"fuse", 0, options) == 0
hung, waiting = False, []
signal.signal(signal.SIGUSR1, switch)
signal.signal(signal.SIGUSR2, switch)
os.write(1, b"mounted\n")
while 0 not in (ready := select.select([0, device], [], [], 0.05)[0]):
    if ready:
        waiting.append(os.read(device, 1 << 17))
    while waiting and not hung:
        request = waiting.pop(0)
        operation, unique, node = struct.unpack_from("4xIQQ", request)
        if operation not in UNANSWERED:
            time.sleep(latency)
            answer = reply(operation, node, request[40:])
            error, data = (answer, b"") if isinstance(answer, int) else (0, answer)
            try:
                os.write(device, struct.pack("IiQ", 16 + len(data), -error, unique) + data)
            except FileNotFoundError:
                pass  # the request was withdrawn
