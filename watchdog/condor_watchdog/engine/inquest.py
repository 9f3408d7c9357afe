"""The dearer looks that a new verdict is worth, and what is made of them: its words, and the post-mortem."""

from __future__ import annotations

import signal
import time
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any, TypeVar

from .. import limits
from ..condor.chirp import Chirp, ChirpError
from ..linux.proc import TICKS_PER_SECOND
from ..probes.base import Probe, Unseen
from ..probes.logs.probe import Logs
from ..probes.processes.activity import IDLE_CORES
from ..probes.processes.probe import sample_of
from ..probes.remains import CommandLines, Tail, Tails
from ..probes.stacks.probe import StackNews, Stacks
from ..probes.waits.account import Waits
from ..probes.waits.choice import Ranking
from ..probes.waits.facts import Account, Wait
from ..probes.waits.picture import Picture
from ..report import evidence, post_mortem, post_mortem_file, reasons, story, tree
from ..report.results import Verdict
from ..rules import RULES
from ..rules.base import Finding, ProcessRule
from ..settings.common import LOG_LINES, POST_MORTEM, REQUIRE
from .sight import Sight
from .verdict import Findings

T = TypeVar("T")
_EVIDENCE_PROCESSES = 40
_POST_MORTEM_PROCESSES = 300
_SPARED_SECONDS = limits.CHIRP_SECONDS + 1  # of the tick's time, for the verdict itself


@lru_cache(maxsize=1)
def inquest(sight: Sight, threads: tuple[int, ...]) -> Inquest:
    """Node 0 of a parallel job asks twice in one tick."""
    return Inquest(sight, threads)


class Inquest:
    def __init__(self, sight: Sight, threads: tuple[int, ...]) -> None:
        self._sight = sight
        sample = sample_of(sight.seen)
        processes, account = sample.processes if sample else [], self._take(Waits(threads), Account())
        by_process: dict[int, list[int]] = {}
        for wait in sorted(Ranking(Picture(processes, account)).waits, key=lambda wait: wait.tid not in threads):
            by_process.setdefault(wait.pid, []).append(wait.tid)
        on_dead_mount = any(wait.kind == "mount" for wait in account.waits)
        self._tails = self._take(Tails(on_dead_mount), []) if _seconds_left() > limits.SILENCE_SECONDS else []
        self._stacks = self._take(Stacks(by_process, min(limits.STACK_SECONDS, _seconds_left())), StackNews())
        self._picture = Picture(processes, account, self._stacks.processes)
        self._ranking = Ranking(self._picture)

    def story(self, rule: str, finding: Finding) -> story.Story:
        if RULES[rule].explains_itself:
            return story.of_named_thread(self._picture, self._ranking, finding, self._fresh_tails())
        # A rule about all of the processes has found that their CPU is no work, unless it names the busy threads.
        is_about_work = isinstance(RULES[rule], ProcessRule) or bool(finding.threads)
        is_busy = not is_about_work and self._sight.seen.latest_cores() >= IDLE_CORES
        return story.of_job(self._picture, self._ranking, finding, is_busy, self._fresh_tails())

    def verdict(self, rule: str, findings: Findings, other_nodes: dict[int, str]) -> tuple[Verdict, str]:
        """And the line for `Syscall`."""
        options, logs = self._sight.scene.options, self._sight.seen.find(Logs)
        told = self.story(rule, findings[rule])
        text = told.text
        if other_nodes and RULES[rule].scope == "all_nodes":
            text = reasons.of_nodes({0: text, **other_nodes})
        reason = reasons.compose(rule, findings, options[REQUIRE], told.aside, text)
        culprit = [told.wait] if told.wait else []
        waits = culprit + [wait for wait in self._ranking.waits if not (told.wait and wait.tid == told.wait.tid)]
        entries = tree.draw(self._picture, waits, _EVIDENCE_PROCESSES)
        lines = logs.last_lines[-options[LOG_LINES] :] if logs and options[LOG_LINES] else []
        shown = evidence.compose(list(map(evidence.entry, entries)), len(self._picture.processes), lines)
        verdict = Verdict(rule, RULES[rule].code, reason, shown, told.where)
        if options[POST_MORTEM]:
            try:
                failure = self._send(self._post_mortem(verdict, waits, other_nodes))
            except Exception as error:  # it must not cost the verdict
                failure = self._sight.note_failure(error)
            verdict.problem = failure and f"The post-mortem was not sent: {failure}"
        return verdict, told.wait.line if told.wait else ""

    def _post_mortem(self, verdict: Verdict, waits: list[Wait], other_nodes: dict[int, str]) -> str:
        scene, entries = self._sight.scene, tree.draw(self._picture, waits, _POST_MORTEM_PROCESSES)
        in_time = _seconds_left() > limits.SILENCE_SECONDS
        commands = self._take(CommandLines([entry.pid for entry in entries]), {}) if in_time else {}
        log = b""
        with suppress(OSError, ValueError):
            log = scene.folder.read("hook.log", 2 * limits.HOOK_LOG_BYTES) or b""
        exhibits = post_mortem.Exhibits(
            self._picture,
            waits,
            entries,
            commands,
            self._tails,
            self._stacks.failure,
            log.decode(errors="replace"),
            other_nodes,
        )
        text = post_mortem.compose(scene.job, verdict, exhibits)
        with suppress(OSError):  # the job may be stuck because this very disk is full
            post_mortem_file.save(scene.folder, text)
        return text

    def _send(self, text: str) -> str:
        """Why it failed, if it did. It has a connection of its own, so that the verdict's is untouched."""
        job = self._sight.scene.job
        if not job.chirp_config:
            return ""
        name = post_mortem_file.file_name(job.ad.integer("ClusterId"), job.ad.integer("ProcId"))
        try:
            with closing(Chirp(job.chirp_config, starter=job.starter)) as chirp:
                return chirp.replace_file(name, text.encode())
        except ChirpError as error:
            return error.why

    def _fresh_tails(self) -> list[Tail]:
        """The others end as an earlier run did."""
        first = min((each.started for each in self._picture.processes.values()), default=0)
        started = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + first / TICKS_PER_SECOND
        return [tail for tail in self._tails if tail.mtime >= started - 1]

    def _take(self, probe: Probe[T, Any], otherwise: T) -> T:
        reading = self._sight.take(probe)
        return otherwise if isinstance(reading, Unseen) else reading


def _seconds_left() -> float:
    """Until the tick's deadline, if it has one."""
    return (signal.getitimer(signal.ITIMER_REAL)[0] or limits.TICK_SECONDS) - _SPARED_SECONDS
