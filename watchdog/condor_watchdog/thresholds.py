"""Every threshold of life and work. docs/internals/thresholds.md has the reasons, and a test keeps them in step."""

from enum import IntEnum
from typing import NamedTuple

IDLE_CORES = 0.05
IDLE_BYTES = 100  # a second, as are the next
WORK_BYTES = 10_000
BUSY_GPUS = 0.01
AVERAGE_SECONDS = 60  # shorter ticks are taken together, so that one sample of a monitor is no work

BURST_SECONDS = 0.5  # of computing by one thread, however long the interval
LEAST_CPU_SECONDS = 0.1  # of computing, for timeouts so short that the rounding of /proc would pass for it
STORAGE_WAKES = 0.5  # a second. A thread also wakes to ask a dead server again, though mostly not this often

# The bytes of one exchange with a peer outside the job.
TALK_BYTES, RECEIVED_BYTES, SENT_BYTES = 100, 1000, 10_000
FULL_SEGMENT_BYTES = 700  # a real network cuts a long message into segments of 1.4 kB and a rest
HANDSHAKE_BYTES, HANDSHAKE_EXCHANGES = 7000, 2
ERROR_PAGE_BYTES = 3000  # a client that has sent one segment has made no TLS handshake

REST_CORES = 0.001  # beside waiting ranks; a healthy program may do its real work at 1% of a core
BESIDE_COLLECTOR = 0.02  # the share of a JVM's CPU that its other threads have when it only collects garbage
KERNEL_SHARE = 0.1  # of a thread's CPU in a loop of calls


class Level(IntEnum):
    """Work is always life."""

    LIFE = 1
    WORK = 2


class Sign(NamedTuple):
    name: str
    level: Level
    amount: float
    threshold: float  # 0 where any amount counts
    source: str = ""  # the program, file or peer, where that is known

    @property
    def is_above(self) -> bool:
        return self.amount > self.threshold


class Row(NamedTuple):
    level: Level
    threshold: float
    unit: str  # none for what is only there or not
    preposition: str  # before the source
    is_cpu: bool = False


TALK, ANSWERS, MUCH_TALK, UNEXPLAINED = "talk", "answers", "much talk", "unexplained writes"
TENTATIVE = (TALK, ANSWERS, MUCH_TALK, UNEXPLAINED)  # these count only after a look at the stacks or the sockets
# Of several that count, `LastWork` names the first.
SIGNS = {
    "new lines": Row(Level.WORK, 0, "", "in"),
    "file changes": Row(Level.WORK, 0, "", "in"),
    "writes out of sight": Row(Level.WORK, 0, "", ""),
    "a busy GPU": Row(Level.WORK, BUSY_GPUS, "GPUs", ""),
    "data": Row(Level.WORK, 0, "B/s", "from"),
    "data sent": Row(Level.WORK, 0, "B/s", "to"),
    "computing": Row(Level.WORK, 0.005, "cores", "in", is_cpu=True),
    "computing by children": Row(Level.WORK, 0.005, "cores", "of", is_cpu=True),
    "a busy process": Row(Level.WORK, 0.1, "cores", "named", is_cpu=True),
    "a runnable thread": Row(Level.WORK, 0, "", "in", is_cpu=True),
    "unaccounted children": Row(Level.WORK, 0, "", ""),
    "writes to files": Row(Level.WORK, WORK_BYTES, "B/s", "such as"),
    "traffic": Row(Level.WORK, WORK_BYTES, "B/s", "with"),
    "reads": Row(Level.WORK, 100_000, "B/s", "by"),
    # Less than these two may be pages that the kernel had dropped.
    "reads from storage": Row(Level.WORK, 1000, "B/s", ""),
    "page faults": Row(Level.WORK, WORK_BYTES, "B/s", ""),
    "answers from storage": Row(Level.WORK, 0.5, "of the time", ""),
    TALK: Row(Level.WORK, 0, "exchanges a second", "with"),
    ANSWERS: Row(Level.WORK, 0, "a second", "from"),
    MUCH_TALK: Row(Level.WORK, 3, "exchanges a line", "with"),
    UNEXPLAINED: Row(Level.WORK, 0, "B/s", ""),
    "output": Row(Level.LIFE, 0, "", "in"),
    "CPU use": Row(Level.LIFE, IDLE_CORES, "cores", "by", is_cpu=True),
    "I/O": Row(Level.LIFE, IDLE_BYTES, "B/s", ""),
}
