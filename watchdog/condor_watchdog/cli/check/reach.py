"""What the watchdog cannot see of a job, or cannot do for it, and so which rules cannot fire."""

from __future__ import annotations

import os
from typing import Any

from ...probes.gpu import GpuProbe
from ...probes.logs.new_output import NewOutputProbe
from ...probes.logs.probe import LogProbe
from ...probes.logs.scanner import has_log_pattern
from ...probes.processes.probe import ProcessProbe
from ...rules import RULES, TIMEOUT_RULES
from ...rules.base import Rule
from ...settings.common import GRACE, LOG_FILES, REQUIRE, START_PATTERN
from ...settings.spec import GPU, Options
from ...text import listing
from ...tick.evaluate import stands_for
from ..submit_file import Description
from ..submit_parser import plain_name
from .review import Review

_OUTPUTS = {"stdout": ("output", "streamoutput", "streamout"), "stderr": ("error", "streamerror", "streamerr")}


class Shape:
    """How the job runs."""

    def __init__(self, description: Description) -> None:
        self._commands = commands = {plain_name(name): text for name, text in description.commands.items()}
        self.universe = commands.get("universe", "").lower()
        self.brings_run = any("condor_watchdog" in commands.get(name, "") for name in ("executable", "arguments"))
        asked = description.ad.text(GPU) or "0"
        self.has_gpus = description.ad.flag(GPU) or not asked.isdigit()  # an expression may ask for one later
        paths = {stream: commands.get(names[0]) or commands.get(stream) for stream, names in _OUTPUTS.items()}
        kept = [stream for stream, path in paths.items() if path and path != os.devnull]
        self.streamed = [stream for stream in kept if any(map(self.is_on, _OUTPUTS[stream][1:]))]
        self.files = [stream for stream in kept if stream not in self.streamed]

    def word(self, command: str) -> str:
        return self._commands.get(plain_name(command), "").strip('"').lower()

    def is_on(self, command: str) -> bool:
        return self.word(command) in ("true", "t", "yes", "1")


def review_reach(shape: Shape, options: Options, review: Review) -> list[Rule[Any]]:
    """Returns the rules that can fire."""
    rules = [RULES[name] for name in options.rules]
    for problem in options.problems:
        review.warn(problem)
    if shape.universe in ("local", "scheduler", "grid"):
        review.warn(f"a job in the {shape.universe} universe cannot publish results, so nothing can act on them")
        return []
    if shape.universe == "parallel" and shape.word("WantRemoteUpdates") == "false":
        review.warn("a parallel job is unknown with WantRemoteUpdates = false, since its nodes cannot hear each other")
        return []
    if shape.universe == "vm":
        blind = [rule for rule in rules if ProcessProbe in rule.needs]
        rules = _without(blind, rules, "the job's processes are out of sight in a VM", review)
    if not shape.has_gpus:
        blind = [rule for rule in rules if rule.needs == (GpuProbe,)]
        rules = _without(blind, rules, "the job asks for no GPU. Write:", review, "request_gpus = 1")
    if has_log_pattern(options) and not options[LOG_FILES]:
        rules = _with_the_output(shape, options, rules, review)
    names = [rule.name for rule in rules]
    are_all_able = all(RULES[name].fires_alone or stands_for(name, names) for name in options.rules)
    if options[REQUIRE] == "all" and not are_all_able:
        together = [rule for rule in rules if not rule.fires_alone]
        rules = _without(together, rules, f'{REQUIRE.name} = "all" waits for a rule that cannot', review)
    return rules


def notes_on_reach(shape: Shape, rules: list[Rule[Any]], options: Options) -> list[str]:
    """Returns notes on the rules that can fire, but not always."""
    readers = [rule.name for rule in rules if NewOutputProbe in rule.needs]
    timing = [rule for rule in rules if rule.name in TIMEOUT_RULES]
    implied = [rule.name for rule in timing if NewOutputProbe in rule.needs or rule.switch in options.implied]
    notes = []
    if shape.streamed and readers:
        notes.append(f"Streamed output cannot be read, so for {listing(readers)} every line of it counts as work.")
    if shape.has_gpus and implied:
        notes.append(f"A busy GPU counts as work. Without HTCondor's GPU monitor, {listing(implied)} cannot be judged.")
    return notes


def _with_the_output(shape: Shape, options: Options, rules: list[Rule[Any]], review: Review) -> list[Rule[Any]]:
    correction = [f"stream_{_OUTPUTS[stream][0]} = false" for stream in shape.streamed]
    cure = f"Name a log in {LOG_FILES.name}, or write:"
    if shape.files:
        if shape.streamed:
            why = f"{shape.streamed[0]} is streamed, so the patterns read only {shape.files[0]}"
            review.warn(f"{why}, and cannot fire on what the job prints to {shape.streamed[0]}. {cure}", *correction)
        return rules
    never_starts = options[START_PATTERN] and not options[GRACE]
    blind = [rule for rule in rules if LogProbe in rule.needs or (never_starts and rule.waits_for_start)]
    why = f"the patterns have no log to read, since the output is {'streamed' if correction else 'not kept'}. {cure}"
    if not blind:
        review.warn(why, *correction or ["output = job.out"])
    return _without(blind, rules, why, review, *correction or ["output = job.out"])


def _without(
    blind: list[Rule[Any]], rules: list[Rule[Any]], why: str, review: Review, *correction: str
) -> list[Rule[Any]]:
    if blind:
        review.warn(f"{listing([rule.name for rule in blind], len(blind))} cannot fire: {why}", *correction)
    return [rule for rule in rules if rule not in blind]
