"""Reviews the names and values of a job's settings."""

from __future__ import annotations

import os
import re
from difflib import get_close_matches
from functools import cache

from ...condor.quoting import quote
from ...probes.files.variables import used_variables
from ...rules import RULES
from ...settings import kinds
from ...settings.paths import is_row_of_strings
from ...settings.spec import Options
from ...tick.options import BY_NAME, TABLE
from ..submit_file import Description
from .review import Review, line_for

_NAMES = {setting.name.lower(): setting.name for setting in TABLE}
_SUFFIXES = {setting.suffix.lower(): setting.name for setting in TABLE if setting.suffix}
_SET_BY_THE_STARTER = ("~", "_CONDOR_", "TMP", "TEMP", "PWD")


def review_as_written(description: Description, review: Review) -> dict[str, str]:
    """Settings that only a running job can evaluate get a harmless value. Returns their text, by name."""
    ad, deferred = description.ad, {}
    for command in description.commands:
        name = command.removeprefix("my.").removeprefix("+")
        if nearest := _misspelt_prefix(name):
            written = next((each for each in ad.names() if each.lower() == name), name)
            review.refuse(f"{written} is no watchdog setting; did you mean {nearest}?")
    for name in ad.names("Watchdog"):
        setting, text = BY_NAME.get(name.lower()), ad.text(name) or ""
        if setting is None:
            continue
        if setting.kind is kinds.PATHS and is_row_of_strings(text):
            names = ", ".join(re.findall(r'"[^"]+"', text))
            review.refuse(f"condor_submit refuses +{name} = {text}. A list needs braces:", f"+{name} = {{{names}}}")
        for macro in description.empty_macros.get(name.lower(), []) if setting.kind is kinds.PATHS else []:
            if macro in ("HOME", "USER", *os.environ) or macro.startswith(_SET_BY_THE_STARTER):
                review.warn(f"{name} uses $({macro}), a submit macro that is empty. The job's variable is ${macro}")
        try:
            is_undefined = ad.evaluate(text) is None
        except ValueError:
            is_undefined = False
        # An unquoted name or pattern is undefined too, but has no function call or arithmetic with a number.
        computes = re.search(r"\w\(.*\"|[-+*/?<>=]" if setting.kind.is_number else r"\w\(.*\"", text)
        if "$$(" in text or (is_undefined and computes):
            review.warn(f"{name} = {text} can be checked only when the job runs")
            ad.set(name, setting.kind.example)
            deferred[setting.name] = text
    return deferred


def review_values(description: Description, options: Options, review: Review) -> None:
    ad, commands = description.ad, description.commands
    for mistake in options.mistakes:
        name = mistake.partition(" ")[0]
        if name in options.unknown_names:
            review.refuse(f"{mistake}; did you mean {_nearest_setting(name)}?")
        else:
            review.refuse(mistake, *_with_quotes(name, description))
    for rule in (rule for rule in RULES.values() if not options[rule.switch] and not ad.text(rule.switch.name)):
        for each in (each for each in rule.settings if ad.text(each.name) and not (each.needs or each.role)):
            review.warn(f"{each.name} has no effect without {rule.switch.name}")
    given = " ".join(commands.get(name, "") for name in ("environment", "env", "getenv"))
    if commands.get("getenv", "").lower() not in ("true", "yes", "1") and "*" not in commands.get("getenv", ""):
        for name in sorted(used_variables(options)):
            if not name.startswith(_SET_BY_THE_STARTER) and not re.search(rf"\b{name}\b", given):
                cure = "Write ~, or add it" if name == "HOME" else "Add it"
                review.warn(
                    f"a file name uses ${name}, which this file does not set. If the job lacks it, that is a bad "
                    f"setting. {cure} to `environment` or `getenv`"
                )


@cache
def _misspelt_prefix(name: str) -> str:
    """Returns the setting that a name with a misspelt prefix means. The hook never sees such a name."""
    nearest = get_close_matches(name.replace("_", "").removeprefix("chirp"), _NAMES, 1, 0.9)
    return _NAMES[nearest[0]] if nearest and not name.startswith("watchdog") else ""


@cache
def _nearest_setting(name: str) -> str:
    return _SUFFIXES[get_close_matches(name.lower().removeprefix("watchdog").replace("_", ""), _SUFFIXES, 1, 0)[0]]


def _with_quotes(name: str, description: Description) -> list[str]:
    """Returns the corrected line, if quotes are all that it lacks."""
    setting, text = BY_NAME.get(name.lower()), description.ad.text(name) or '"'
    if setting is None or text == quote(text[1:-1].replace('\\"', '"')) or (text[0] == '"' and "," not in text):
        return []
    text = text[1:-1] if text[0] + text[-1] in ("''", "\u201c\u201d") and "," not in text else text
    try:
        setting.parse(text)
    except ValueError:
        return []
    return [line_for(setting, text, description)]
