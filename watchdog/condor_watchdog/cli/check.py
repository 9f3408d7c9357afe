"""`condor_watchdog check`: the mistakes in a submit file, and what it will have watched."""

from __future__ import annotations

import argparse
import re
from difflib import get_close_matches

from ..condor.ad import Ad
from ..condor.site import Site, is_watched
from ..settings import BY_NAME, TABLE, Settings, read_settings
from .check_policy import Review, review_policy
from .check_words import in_words
from .submit_file import Description, read_submit_file
from .terminal import show, show_item

_MOST_KINDS_SHOWN = 5
_HOW_TO_WATCH = ', unless the site watches every job. To watch it, add +WatchdogStallTimeout = "30m".'
_NAMES = {setting.name.lower(): setting.name for setting in TABLE}
_PLACEHOLDERS = {"flag": "true", "require": '"any"', "action": '"hold"'}


def main(options: argparse.Namespace) -> int:
    descriptions = read_submit_file(options.file)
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
    settings = read_settings(ad, Site())
    review.mistakes += [_with_nearest_name(mistake, settings) for mistake in settings.mistakes]
    acts = review_policy(description, settings, watched, review)
    if watched:
        review.warnings += settings.problems + _doubts(description, settings)
        review.words = in_words(settings, deferred, acts, description.plain)
    else:
        review.words = ["This job is not watched" + (": it opts out." if ad.names("Watchdog") else _HOW_TO_WATCH)]
    return review


def _with_nearest_name(mistake: str, settings: Settings) -> str:
    name = mistake.partition(" ")[0]
    if name not in settings.unknown_names:
        return mistake
    suffixes = {setting.suffix.lower(): setting.name for setting in TABLE[1:]}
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
    """Such settings get a harmless value for the rest of the check. Returns their text, by field."""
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
        numeric = setting.kind in ("timeout", "duration", "cores", "count", "flag")
        computes = re.search(r"\w\(.*\"|[-+*/?<>=]" if numeric else r"\w\(.*\"", text)
        if "$$(" in text or (is_undefined and computes):
            review.warnings.append(f"{name} = {text} can be checked only when the job runs")
            ad.set(name, _PLACEHOLDERS.get(setting.kind, '"1"'))
            deferred[setting.field] = text
    return deferred


def _doubts(description: Description, settings: Settings) -> list[str]:
    commands, ad, doubts = description.commands, description.ad, []
    readable = [
        name
        for name in ("output", "error")
        if commands.get(name, "/dev/null") != "/dev/null" and commands.get(f"stream_{name}", "").lower() != "true"
    ]
    if settings.has_log_pattern and not (settings.log_files or readable):
        doubts.append("the patterns have no log to read: set output and error without streaming, or WatchdogLogFiles")
    for setting in (each for each in TABLE if each.kind == "pattern"):
        pattern = getattr(settings, setting.field)
        if pattern and setting.suffix != "ProgressPattern" and pattern.matches(b"") and pattern.matches(b"\x01"):
            doubts.append(f"{setting.name} matches every line")
        elif pattern and re.search(r"\\\\[dswb.]", pattern.source):
            doubts.append(f"{setting.name} has a doubled backslash, which matches a backslash: write \\d, not \\\\d")
    if ad.text("WatchdogCpuBelow") and not ad.text("WatchdogCpuTimeout"):
        doubts.append("WatchdogCpuBelow has no effect without WatchdogCpuTimeout")
    universe = commands.get("universe", "").lower()
    if universe == "parallel" and not ad.flag("WantRemoteUpdates"):
        doubts.append("a parallel job needs +WantRemoteUpdates = true, unless the access point has the watchdog's file")
    if universe in ("docker", "vm") or "docker_image" in commands:
        doubts.append("under Docker or in a VM only the file and log rules work")
    if universe in ("local", "scheduler", "grid"):
        doubts.append(f"the hook does not run in the {universe} universe")
    return doubts
