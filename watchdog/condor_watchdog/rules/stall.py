"""For the timeout the job showed no sign of life."""

from dataclasses import dataclass, field

from ..probes.files.changes import FileChanges, files_changed
from ..probes.gpus import Gpus
from ..probes.processes.activity import IDLE_BYTES_PER_SECOND, IDLE_CORES
from ..probes.processes.probe import Processes
from ..probes.processes.second_look import Missed
from ..probes.storage import MOST_OF_THE_TIME, StorageWaits
from ..settings import kinds
from ..settings.setting import MAY_LOOK_IDLE, Options, Setting
from ..text import elapsed
from .base import FIRING, UNKNOWN, Finding, ProcessRule, Seen, Words
from .clock import Clock, Window

TIMEOUT = Setting(
    "StallTimeout", kinds.TIMEOUT, "stuck after this long with no sign of life", no_site_default_for=MAY_LOOK_IDLE
)


@dataclass(eq=False, repr=False)
class Memory:
    """The time without life, and the CPU, the bytes and the waits for storage of the latest timeout."""

    quiet: Clock = field(default_factory=Clock)
    cpu: Window = field(default_factory=Window)
    moved: Window = field(default_factory=Window)
    answered: Window = field(default_factory=Window)


class Stall(ProcessRule[Memory]):
    name, code = "stall", 7005
    settings, switch = (TIMEOUT,), TIMEOUT
    needs = (Processes, FileChanges, StorageWaits, Gpus)
    memory_kind, key_in_format_1 = Memory, "life"
    advice = (
        "If the job was only waiting, raise WatchdogStallTimeout, or have it declare the wait with "
        "mkdir $_CONDOR_SCRATCH_DIR/.watchdog_pause."
    )

    def in_words(self, options: Options, words: Words) -> str:
        return f"it shows no CPU, I/O or output for {words(TIMEOUT)}"

    def judge(self, options: Options, seen: Seen, memory: Memory) -> Finding:
        activity, seconds, timeout = seen[Processes].activity, seen.interval.seconds, options[TIMEOUT]
        unseen = activity.io_unseen if activity else seen[Processes].unseen
        # Who sets this very timeout for a GPU job has chosen to go without seeing its GPUs.
        unseen = unseen or (seen[Gpus].unseen if TIMEOUT in options.implied else "")
        if activity is None or unseen:
            memory.quiet.restart()
            return Finding(UNKNOWN, unseen) if unseen else Finding()
        rates = (
            (memory.cpu, activity.cpu, seen.latest_cores(), IDLE_CORES),
            (memory.moved, activity.moved, activity.moved / seconds if seconds else 0, IDLE_BYTES_PER_SECOND),
            (memory.answered, seen[StorageWaits] * seconds, seen[StorageWaits], MOST_OF_THE_TIME),
        )
        alive = files_changed(seen) or bool(activity.runnable) or activity.spawned_unseen or seen[Gpus].is_busy
        in_doubt = False
        for window, amount, latest, enough in rates:
            if seen.interval.counts:
                window.add(seconds, amount, timeout)
            # A burst restarts the clock only if it lifts the average too, so that short ticks judge as long ones do.
            alive |= latest >= enough and (window.rate() >= enough or not seen.interval.counts)
            in_doubt |= latest >= enough or window.rate() >= enough
        if alive:
            memory.quiet.restart()
            return Finding()
        memory.quiet.advance(seen.interval)
        if in_doubt or not (seen.interval.counts and memory.quiet.has_reached(timeout)):
            return Finding()
        return Finding(FIRING, f"No CPU, I/O or output {elapsed(memory.quiet.seconds, timeout)}")

    def is_refuted_by(self, answer: Missed) -> bool:
        return answer.processes or answer.tcp_rate >= IDLE_BYTES_PER_SECOND

    def spell(self, options: Options, memory: Memory) -> float:
        return memory.quiet.seconds
