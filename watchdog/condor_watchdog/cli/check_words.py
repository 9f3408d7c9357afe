"""A job's settings in words."""

from __future__ import annotations

from ..patterns import Pattern
from ..settings import FIRE_ALONE, Settings
from ..text import duration, listing

_RULES = {
    "error": "a log line matches {error_pattern}, and it is still running {error_timeout} later",
    "done": "it has logged {done_pattern}, then nothing for {done_timeout}, and has not exited",
    "file": "there is no change to {files} for {file_timeout}",
    "cpu": "it averages less than {cpu_below} cores of CPU for {cpu_timeout}",
    "syscall": "none of its threads runs for {syscall_timeout}",
    "stall": "it shows no CPU, I/O or output for {stall_timeout}",
    "progress": "the lines that match {progress_pattern} show no progress for {progress_timeout}",
    "loop": "it spins in a cycle of system calls for {loop_timeout} (it may be traced to tell)",
}
_ONE_CALL = "one of its threads stays for {syscall_timeout} in a call that matches {syscall_pattern}"


def in_words(settings: Settings, deferred: dict[str, str], acts: list[str], plain: list[str]) -> list[str]:
    """Sentences, and list items that start in lower case."""
    words = {name: _value(name, value) for name, value in vars(settings).items()} | deferred
    templates = {**_RULES, "syscall": _ONE_CALL} if settings.syscall_pattern else _RULES
    rules = {rule: f"{rule}: {templates[rule].format(**words)}" for rule in settings.rules}
    alone = [text for rule, text in rules.items() if rule in FIRE_ALONE or settings.require == "any"]
    together = [text for text in rules.values() if text not in alone]
    lines = [] if rules else ["No rule is on, so this job is never judged stuck."]
    if alone:
        lines += [f"The job is stuck when{' any of these holds' if len(alone) > 1 else ''}:", *alone]
    if together:
        lines += ["The job is stuck when all of these hold at once:", *together]
    notes = (
        (settings.files and "file" not in rules, "The newest mtime of {files} is published."),
        (settings.has_log_pattern and settings.log_files, "Patterns read {log_files}."),
        (settings.has_log_pattern and not settings.log_files, "Patterns read the job's stdout and stderr."),
        (settings.ignore_pattern, "Lines that match {ignore_pattern} are ignored."),
        (settings.grace and not settings.start_pattern, "No clock runs for the first {grace}."),
        (settings.start_pattern and not settings.grace, "No clock runs until a line matches {start_pattern}."),
        (settings.start_pattern and settings.grace, "No clock runs until {start_pattern} is logged or {grace} pass."),
        (settings.log_lines, "The evidence has the last {log_lines} log lines, which anyone with condor_q can read."),
        (settings.probe, "Your probe {probe} runs every {probe_interval}, where the site allows it."),
        (settings.action == "hold", "A stuck job is held."),
        (settings.action == "retry", "A stuck job is held, and released up to {retries} times."),
    )
    lines += [template.format(**words) for applies, template in notes if applies] + acts
    if plain or settings.action != "report":
        lines.append("Settings without a +, and WatchdogAction, need the watchdog's config file on the access point.")
    if plain:
        lines.append("In a DAG node, HTCondor before 23.10 ignores a setting that has no +.")
    return lines


def _value(name: str, value: object) -> str:
    if isinstance(value, Pattern):
        return f'"{value.source}"'
    if isinstance(value, list):
        return listing(value, 10)
    if isinstance(value, (int, float)) and name.endswith(("timeout", "grace", "interval")):
        return duration(value)
    return str(value)
