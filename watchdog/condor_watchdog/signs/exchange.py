"""Whether an exchange with a peer outside the job is talk or data."""

from .. import thresholds
from ..probes.network.flows import Exchange, Flow
from ..thresholds import FULL_SEGMENT_BYTES, RECEIVED_BYTES, SENT_BYTES


def classify(flow: Flow, seconds: float = 0) -> Exchange:
    """Returns what a flow's gain in so many seconds amounts to.

    A segment is no message. But each exchange takes one segment or more each way, so the smaller count is the nearer.
    """
    received, sent, exchanges = flow.received, flow.sent, min(flow.segments_in, flow.segments_out)
    if flow.opened:
        allowed = thresholds.ERROR_PAGE_BYTES if flow.segments_out <= flow.opened else thresholds.HANDSHAKE_BYTES
        rest = max(flow.opened, exchanges - thresholds.HANDSHAKE_EXCHANGES * flow.opened)
        is_data = received - allowed * flow.opened >= RECEIVED_BYTES * rest or sent >= SENT_BYTES * rest
    elif exchanges:
        is_data = received >= RECEIVED_BYTES * exchanges or sent >= SENT_BYTES * exchanges
    else:  # one side is silent, so the other either streams or sends heartbeats
        enough = max(RECEIVED_BYTES, min(thresholds.IDLE_BYTES * seconds, FULL_SEGMENT_BYTES * flow.segments_in))
        is_data = received >= enough or sent >= max(SENT_BYTES, FULL_SEGMENT_BYTES * flow.segments_out)
    if is_data:
        return Exchange.DATA
    messages = exchanges or max(1, flow.segments_in, flow.segments_out)
    return Exchange.TALK if received + sent >= thresholds.TALK_BYTES * messages else Exchange.NONE


def exchanges_of(flow: Flow) -> int:
    """Returns how often the job has asked, at least once. Opening and closing TLS each take up to a handshake's."""
    beside = (2 * thresholds.HANDSHAKE_EXCHANGES - 1) * flow.opened
    return max(1, flow.opened, min(flow.segments_in, flow.segments_out) - beside)
