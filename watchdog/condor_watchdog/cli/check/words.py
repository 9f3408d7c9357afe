"""A job's settings in words."""

from __future__ import annotations

from typing import Any

from ...probes.logs.scanner import has_log_pattern
from ...rules import RULES, TIMEOUT_RULES
from ...rules.base import Rule, Words
from ...settings import common
from ...settings.spec import Options, Role, Setting


def in_words(options: Options, able: list[Rule[Any]], deferred: dict[str, str], acts: list[str]) -> list[str]:
    """Returns sentences, and list items that start in lower case. `able` has the rules that can fire."""

    def words(setting: Setting[Any]) -> str:
        given = common.ONE_TIMEOUT if setting in options.implied else setting
        return deferred.get(given.name) or setting.kind.in_words(options[setting])

    rules = {rule: f"{rule.name}: {rule.in_words(options, words)}" for rule in able}
    joint = [rule for rule in rules if options[common.REQUIRE] == "all" and not rule.fires_alone]
    as_one = [rules[rule] for rule in joint if rule.name in TIMEOUT_RULES]
    together = [rules[rule] for rule in joint if rule.name not in TIMEOUT_RULES]
    together += ["; or ".join(as_one)] if as_one else []
    if len(together) < 2:
        joint, together = [], []
    alone = [text for rule, text in rules.items() if rule not in joint]
    lines = [] if rules else [f"No rule {'can fire' if options.rules else 'is on'}, so this job is never judged stuck."]
    if alone:
        lines += [f"The job is stuck when{' any of these holds' if len(alone) > 1 else ''}:", *alone]
    if together:
        lines += ["The job is stuck when all of these hold at once:", *together]
    for setting in options.values:
        if setting.role is Role.WATCHED_FILES and not any(setting in RULES[name].settings for name in options.rules):
            lines.append(f"The newest mtime of {words(setting)} is published.")
    return lines + _notes(options, words) + acts


def _notes(options: Options, words: Words) -> list[str]:
    """Returns notes on the settings that belong to no one rule."""
    notes = []
    if has_log_pattern(options):
        logs = words(common.LOG_FILES) if options[common.LOG_FILES] else "the job's stdout and stderr"
        notes.append(f"Patterns read {logs}.")
    if options[common.IGNORE_PATTERN]:
        notes.append(f"Lines that match {words(common.IGNORE_PATTERN)} are ignored.")
    if options[common.START_PATTERN] and options[common.GRACE]:
        notes.append(f"No clock runs until {words(common.START_PATTERN)} is logged or {words(common.GRACE)} pass.")
    elif options[common.START_PATTERN]:
        notes.append(f"No clock runs until a line matches {words(common.START_PATTERN)}.")
    elif options[common.GRACE]:
        notes.append(f"No clock runs for the first {words(common.GRACE)}.")
    if options[common.LOG_LINES]:
        notes.append(
            f"The evidence has the last {words(common.LOG_LINES)} log lines, which anyone with condor_q can read."
        )
    if options[common.SCRIPT]:
        notes.append(
            f"Your probe {words(common.SCRIPT)} runs every {words(common.SCRIPT_INTERVAL)}, where the site allows it."
        )
    if options[common.POST_MORTEM]:
        notes.append("At each verdict its post-mortem, with its last log lines, arrives in its initial folder.")
    if options[common.ACTION] == "hold":
        notes.append("A stuck job is held.")
    elif options[common.ACTION] == "retry":
        notes.append(f"A stuck job is held, and released up to {words(common.RETRIES)} times.")
    elif options[common.ACTION] == "remove":
        notes.append("A stuck job is removed.")
    return notes
