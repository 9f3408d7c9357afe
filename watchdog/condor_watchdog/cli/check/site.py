"""The site's defaults, as far as its machines and this access point tell of them."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from ...condor.policy import FATE_BY_ACTION
from ...condor.quoting import quote
from ...condor.site import Site
from ...settings.common import ONE_TIMEOUT, WATCHDOG
from ...text import listing
from ..queue.machines import machines_of
from ..queue.tools import knob
from ..terminal import CommandError


class SiteDefaults(NamedTuple):
    timeouts: list[str]  # of the site files that watch every job, the commonest first
    watches_all: bool = False  # some machine does
    is_everywhere: bool = False
    action: str = ""  # one that takes a job off its slot
    gives_grant: bool = False

    def site_file(self) -> Site:
        """Returns what is known of it. A timeout that is an expression gets a stand-in."""
        site = Site()
        values = {WATCHDOG.name: "true"} if self.watches_all else {}
        if self.timeouts:
            values[ONE_TIMEOUT.name] = ONE_TIMEOUT.kind.example if self.expression() else quote(self.timeouts[0])
        for name, text in values.items():
            site.entries.set(name, text)
            site.lines[name.lower()] = 0
        return site

    def expression(self) -> str:
        """Returns the commonest timeout, if only a job's own ad can give it a value."""
        try:
            for timeout in self.timeouts[:1]:
                ONE_TIMEOUT.parse(timeout)
        except ValueError:
            return self.timeouts[0]
        return ""

    def in_words(self, has_own_timeout: bool) -> list[str]:
        if has_own_timeout or not self.watches_all:
            return []
        timeout = f", with {ONE_TIMEOUT.name} = {listing(self.timeouts)}" if self.timeouts else ""
        return [f"The site watches every job{'' if self.is_everywhere else ' on some of its machines'}{timeout}."]


def ask_the_site() -> SiteDefaults:
    """Returns nothing of what cannot be had, as on a machine without HTCondor."""
    defaults = SiteDefaults([])
    with suppress(CommandError):
        action, grant = knob("WATCHDOG_SITE_ACTION"), knob("WATCHDOG_POST_MORTEM_TRIED")
        defaults = SiteDefaults([], action=action if action in FATE_BY_ACTION else "", gives_grant=grant == "true")
        machines = machines_of().values()
        watching = [each for each in machines if each.has_watchdog and each.watches == "true"]
        timeouts = [name for name, _ in Counter(each.timeout for each in watching).most_common() if name]
        return defaults._replace(
            timeouts=timeouts, watches_all=bool(watching), is_everywhere=len(watching) == len(machines)
        )
    return defaults
