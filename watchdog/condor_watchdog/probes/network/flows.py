"""The counters of a job's connections."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Optional

from ...linux import sock_diag
from ...linux.procfs import Proc

_HEADER_BYTES = 66  # of Ethernet, IP and TCP


class Exchange(IntEnum):
    NONE = 0
    TALK = 1
    DATA = 2


class Flow(NamedTuple):
    """The payload of a connection, or of all in a network namespace."""

    received: int = 0
    sent: int = 0
    segments_in: int = 0
    segments_out: int = 0
    opened: int = 0  # connections

    def since(self, earlier: "Flow") -> "Flow":
        return Flow(*(max(0, new - old) for new, old in zip(self, earlier)))


class ShortTraffic(NamedTuple):
    """What a watch has found."""

    seconds: float = 0  # for which it was meant to watch; 0 where there was none
    exchange: int = int(Exchange.NONE)  # with peers outside the job
    rate: float = 0  # bytes a second, with any peer
    unavailable: str = ""
    peer: str = ""  # with which it has exchanged the most
    flow: Flow = Flow()  # over all connections to peers outside the job


Classifier = Callable[[Flow], Exchange]  # the rules bring theirs


def flow_of(connection: sock_diag.Connection) -> Flow:
    return Flow(connection.received, connection.sent, connection.segments_in, connection.segments_out, 1)


def count_tcp(
    proc: Proc, inodes: set[int], pids: set[int]
) -> tuple[Optional[dict[str, int]], dict[str, Flow], dict[str, str]]:
    """Returns each TCP socket's payload, if that can be counted, and the flow and peer of those that leave the job."""
    namespaces = {proc.link(f"{pid}/ns/net"): pid for pid in pids}
    totals: dict[str, int] = {}
    flows: dict[str, Flow] = {}
    # sock_diag sees our own network namespace only. Any other is a container's, and is counted as a whole.
    for name in namespaces.keys() - {"", proc.link("self/ns/net")}:
        totals[name], flows[name] = _count_namespace(proc, namespaces[name])
    try:
        found = sock_diag.connections(inodes) if inodes else []
    except OSError:
        tables = (proc.read_all(f"self/net/{name}").split(b"\n")[1:-1] for name in ("tcp", "tcp6"))
        has_tcp = any(int(row.split()[9]) in inodes for table in tables for row in table)
        return (None, {}, {}) if has_tcp else (totals, flows, {})
    own_ends = {(each.local, each.peer) for each in found}
    totals.update({str(each.inode): each.received + each.sent for each in found})
    leaving = {str(each.inode): each for each in found if (each.peer, each.local) not in own_ends}
    flows.update({inode: flow_of(each) for inode, each in leaving.items()})
    return totals, flows, {inode: str(each.peer) for inode, each in leaving.items()}


def _count_namespace(proc: Proc, pid: int) -> tuple[int, Flow]:
    """Returns the payload of all of a namespace's interfaces, and the flow over those that lead out of it."""
    inside = received = sent = packets_in = packets_out = 0
    for line in proc.read_all(f"{pid}/net/dev").split(b"\n")[2:-1]:
        name, _, rest = line.rpartition(b":")
        counts = list(map(int, rest.split()))
        gains = [max(0, counts[at] - _HEADER_BYTES * counts[at + 1]) for at in (0, 8)]
        if name.strip() == b"lo":
            inside += gains[0]
        else:
            received, sent = received + gains[0], sent + gains[1]
            packets_in, packets_out = packets_in + counts[1], packets_out + counts[9]
    rows = [line.split() for line in proc.read_all(f"{pid}/net/snmp").split(b"\n") if line.startswith(b"Tcp:")]
    tcp = dict(zip(*rows)) if len(rows) == 2 else {}
    opened = int(tcp.get(b"ActiveOpens", 0)) - int(tcp.get(b"AttemptFails", 0))
    # About every second packet only acknowledges.
    return inside + received + sent, Flow(received, sent, packets_in // 2, packets_out // 2, max(0, opened))
