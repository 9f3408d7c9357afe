"""What `WatchdogTimeout` gives the rules that it covers."""

from __future__ import annotations

from typing import Any

from ..rules import COVERED, DEFAULT_SETTING, in_order
from ..settings.common import ONE_TIMEOUT
from ..settings.setting import Options, Setting


def spread(options: Options, jobs_own: set[Setting[Any] | None], bad: set[Setting[Any]]) -> None:
    """A job's setting beats any site default, and then a rule's own timeout wins. A bad value spreads too."""
    if not (options[ONE_TIMEOUT] or ONE_TIMEOUT in bad):
        return
    for switch in (rule.switch for rule in in_order(COVERED)):  # DEFAULT_SETTING's rule comes first
        is_given = switch in options.values or switch in bad
        if switch in jobs_own or (is_given and ONE_TIMEOUT not in jobs_own):
            continue
        bad.discard(switch)
        options.values.pop(switch, None)
        if ONE_TIMEOUT in bad or DEFAULT_SETTING in bad:
            bad.add(switch)
        else:  # a job that may be silent for long may surely tick over for as long
            options.values[switch] = max(options[ONE_TIMEOUT], options[DEFAULT_SETTING])
            options.implied.add(switch)
