"""`condor_watchdog check`: the mistakes in a submit file, and what it will have watched."""

from __future__ import annotations

import argparse
import re
from difflib import get_close_matches

from ...condor.ad import Ad
from ...condor.site import Site, is_watched
from ...engine.options import BY_NAME, TABLE, read_options
from ...probes.logs.news import has_log_pattern
from ...rules import RULES
from ...settings import kinds
from ...settings.common import LOG_FILES
from ...settings.setting import Options, Role
from ..submit_file import Description, read_submit_file
from ..terminal import show, show_item
from .policy import Review, review_policy
from .words import in_words

_MOST_KINDS_SHOWN = 5
_HOW_TO_WATCH = ', unless the site watches every job. To watch it, add +WatchdogStallTimeout = "30m".'
_NAMES = {setting.name.lower(): setting.name for setting in TABLE}


def main(arguments: argparse.Namespace) -> int:
    descriptions = read_submit_file(arguments.file)
    reviews = [_review(description) for description in descriptions]
    mistakes = dict.fromkeys(mistake for review in reviews for mistake in review.mistakes)
    for mistake in mistakes:
        show_item("error: ", mistake, "red")
    for warning in dict.fromkeys(warning for review in reviews for warning in review.warnings):
        show_item("warning: ", warning, "yellow")
    for number, (description, review) in enumerate(zip(descriptions[:_MOST_KINDS_SHOWN], reviews), 1):
        if len(descriptions) > 1:
            show(f"Jobs such as item {description.item}:" if description.item else f"Jobs of kind {number}:", "bold")
        for line in review.words:
            show_item("  - " if line[0].islower() else "", line)
    if len(descriptions) > _MOST_KINDS_SHOWN:
        show(f"{len(descriptions) - _MOST_KINDS_SHOWN} more kinds of job were checked too.")
    return 1 if mistakes else 0


def _review(description: Description) -> Review:
    review, ad = Review(), description.ad
    if not description.queued:
        review.warnings.append("the file has no queue statement, so it needs condor_submit -queue")
    _find_misspelt_prefixes(description, review)
    deferred = _defer_what_only_a_running_job_knows(ad, review)
    watched = is_watched(ad, Site())
    options = read_options(ad, Site())
    review.mistakes += [_with_nearest_name(mistake, options) for mistake in options.mistakes]
    acts = review_policy(description, options, watched, review)
    if watched:
        review.warnings += options.problems + _doubts(description, options)
        review.words = in_words(options, deferred, acts, description.plain)
    else:
        review.words = ["This job is not watched" + (": it opts out." if ad.names("Watchdog") else _HOW_TO_WATCH)]
    return review


def _with_nearest_name(mistake: str, options: Options) -> str:
    name = mistake.partition(" ")[0]
    if name not in options.unknown_names:
        return mistake
    suffixes = {setting.suffix.lower(): setting.name for setting in TABLE if setting.suffix}
    nearest = get_close_matches(name.lower().removeprefix("watchdog").replace("_", ""), suffixes, 1, 0)[0]
    return f"{mistake}; did you mean {suffixes[nearest]}?"


def _find_misspelt_prefixes(description: Description, review: Review) -> None:
    """The hook never sees such a name, so only this check can tell."""
    for command in description.commands:
        name = command.removeprefix("my.").removeprefix("+")
        nearest = get_close_matches(name.replace("_", "").removeprefix("chirp"), _NAMES, 1, 0.9)
        if nearest and not name.startswith("watchdog"):
            written = next((each for each in description.ad.names() if each.lower() == name), name)
            review.mistakes.append(f"{written} is no watchdog setting; did you mean {_NAMES[nearest[0]]}?")


def _defer_what_only_a_running_job_knows(ad: Ad, review: Review) -> dict[str, str]:
    """Such settings get a harmless value for the rest of the check. Returns their text, by name."""
    deferred = {}
    for name in ad.names("Watchdog"):
        setting, text = BY_NAME.get(name.lower()), ad.text(name) or ""
        if setting is None:
            continue
        try:
            is_undefined = ad.evaluate(text) is None
        except ValueError:
            is_undefined = False
        # An unquoted name or pattern is undefined too, but has no function call or arithmetic with a number.
        computes = re.search(r"\w\(.*\"|[-+*/?<>=]" if setting.kind.is_number else r"\w\(.*\"", text)
        if "$$(" in text or (is_undefined and computes):
            review.warnings.append(f"{name} = {text} can be checked only when the job runs")
            ad.set(name, setting.kind.example)
            deferred[setting.name] = text
    return deferred


def _doubts(description: Description, options: Options) -> list[str]:
    commands, ad, doubts = description.commands, description.ad, []
    readable = [
        name
        for name in ("output", "error")
        if commands.get(name, "/dev/null") != "/dev/null" and commands.get(f"stream_{name}", "").lower() != "true"
    ]
    if has_log_pattern(options) and not (options[LOG_FILES] or readable):
        doubts.append("the patterns have no log to read: set output and error without streaming, or WatchdogLogFiles")
    for setting in (each for each in TABLE if each.kind is kinds.PATTERN):
        pattern = options[setting]
        if pattern and setting.role is not Role.LOG_COUNTER and pattern.matches(b"") and pattern.matches(b"\x01"):
            doubts.append(f"{setting.name} matches every line")
        elif pattern and re.search(r"\\\\[dswb.]", pattern.source):
            doubts.append(f"{setting.name} has a doubled backslash, which matches a backslash: write \\d, not \\\\d")
    for rule in (rule for rule in RULES.values() if not ad.text(rule.switch.name)):
        unused = [each.name for each in rule.settings if ad.text(each.name) and not (each.needs or each.role)]
        doubts += [f"{name} has no effect without {rule.switch.name}" for name in unused]
    universe = commands.get("universe", "").lower()
    if universe == "parallel" and not ad.flag("WantRemoteUpdates"):
        doubts.append("a parallel job needs +WantRemoteUpdates = true, unless the access point has the watchdog's file")
    if universe in ("docker", "vm") or "docker_image" in commands:
        doubts.append("under Docker or in a VM only the file and log rules work")
    if universe in ("local", "scheduler", "grid"):
        doubts.append(f"the hook does not run in the {universe} universe")
    return doubts
