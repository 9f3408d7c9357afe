"""The table of all settings, for the commands. It loads every rule, so a tick does without it."""

from __future__ import annotations

from typing import Any

from ..rules import RULES
from ..settings.common import COMMON, ONE_TIMEOUT, WATCHDOG
from ..settings.setting import Setting

TABLE: tuple[Setting[Any], ...] = (
    WATCHDOG,
    ONE_TIMEOUT,
    *(each for rule in RULES.values() for each in rule.settings),
    *COMMON,
)
BY_NAME = {setting.name.lower(): setting for setting in TABLE}
