"""What a job's ad and the site file come to: the value of each setting, and the rules that are on."""

from __future__ import annotations

from typing import Any

from ..condor.ad import Ad
from ..condor.site import Site
from ..probes.logs.new_output import NewOutputProbe
from ..probes.logs.probe import LogProbe
from ..probes.logs.scanner import reads_logs
from ..rules import ALL_RULES, DEFAULT_SECONDS, DEFAULT_SETTING, RULES, TIMEOUT_RULES
from ..rules.base import Rule
from ..settings import kinds
from ..settings.common import ACCESS_POINT_ONLY, COMMON, GRACE, LOG_LINES, ONE_TIMEOUT, REQUIRE, START_PATTERN, WATCHDOG
from ..settings.paths import is_row_of_strings
from ..settings.spec import PREFIX, Options, Role, Setting
from ..text import decode_surrogates, shorten

TABLE: tuple[Setting[Any], ...] = (
    WATCHDOG,
    ONE_TIMEOUT,
    *(each for rule in RULES.values() for each in rule.settings),
    *COMMON,
)
BY_NAME = {setting.name.lower(): setting for setting in TABLE}


def read_options(ad: Ad, site: Site, every_default: bool = False) -> Options:
    """Returns the job's options. `every_default` also checks the site's defaults that this job has no use for."""
    options = Options(site)
    own = {name.lower(): name for name in ad.names(PREFIX)}
    defaults = _site_defaults(site, ad, options.problems)
    if own and not every_default:
        defaults.pop(PREFIX.lower(), None)  # the site's choice of jobs is for those that have made none

    def has_partner(setting: Setting[Any]) -> bool:
        return every_default or (PREFIX + setting.needs).lower() in (PREFIX.lower(), *defaults, *own)

    # A default that lacks its partner waits for a job that brings one.
    given = {key: name for key, name in defaults.items() if has_partner(BY_NAME[key])} | own
    bad: set[Setting[Any]] = set()
    for key, name in given.items():
        text = (ad.text(name) or "") if key in own else decode_surrogates(site.entries.text(name) or "")
        setting = BY_NAME.get(key)
        try:
            if setting is None:
                options.unknown_names.append(name)
                raise ValueError("is no watchdog setting")
            value = text if setting.kind is kinds.PATHS and is_row_of_strings(text) else ad.evaluate(text)
            if value is None and key not in own:
                lacks_quotes = setting.kind.is_text and not (setting.kind.is_number or set("(?") & set(text))
                raise ValueError("is undefined for this job" + (", or needs double quotes" if lacks_quotes else ""))
            value = setting.parse(value)
            if not has_partner(setting):
                raise ValueError(f"needs {PREFIX}{setting.needs}")
            options.values[setting] = value
        except ValueError as why:
            place = "" if key in own else site.place(name) + ": "
            options.mistakes.append(f"{place}{shorten(name, 60)} = {shorten(text, 80)} {why}")
            bad.update([setting] if setting else [])
    apply_general_timeout(options, set(map(BY_NAME.get, own)), bad)
    if not (any(options[rule.switch] for rule in ALL_RULES) or bad or options.unknown_names):
        _apply_default(options, ad)
    _choose_rules(options, bad)
    options.problems += site.mistakes
    return options


def reads_output(options: Options) -> bool:
    """Returns whether anything looks at the lines that the job prints."""
    return reads_logs(options) or any(NewOutputProbe in RULES[name].needs for name in options.rules)


def _site_defaults(site: Site, ad: Ad, problems: list[str]) -> dict[str, str]:
    """Returns the site's settings that apply to this job, by lower-case name."""
    defaults = {}
    for name in site.entries.names(PREFIX):
        setting = BY_NAME.get(name.lower())
        if setting is None:
            problems.append(f"{site.place(name)}: {shorten(name, 60)} is no watchdog setting")
        elif setting in ACCESS_POINT_ONLY:
            problems.append(f"{site.place(name)}: {name} has no effect here, since the access point reads it")
        elif _takes_default(ad, setting):
            defaults[name.lower()] = name
    return defaults


def _takes_default(ad: Ad, setting: Setting[Any]) -> bool:
    only_for = setting.site_default_only_for
    return not any(map(ad.flag, setting.no_site_default_for)) and (not only_for or ad.flag(only_for))


def _apply_default(options: Options, ad: Ad) -> None:
    if not _takes_default(ad, DEFAULT_SETTING):
        options.problems.append(f"No default timeout applies to an interactive or GPU job: set {ONE_TIMEOUT.name}")
    else:
        options.values[DEFAULT_SETTING] = DEFAULT_SECONDS


def _choose_rules(options: Options, bad: set[Setting[Any]]) -> None:
    asked = [rule for rule in ALL_RULES if options[rule.switch] or bad.intersection(rule.settings)]
    if bad.intersection(LogProbe.settings):  # no line can be trusted, the start line included
        bad |= {START_PATTERN} & options.values.keys()
        for setting in list(options.values):
            if setting.role in (Role.LOG_LINES, Role.LOG_COUNTER) or setting in (START_PATTERN, LOG_LINES):
                del options.values[setting]
    sound = [rule for rule in asked if not bad.intersection(_used_by(rule))]
    # Without one of its rules, "all" would be quicker to fire than its user meant.
    lost = options.unknown_names or any(rule not in sound and not rule.fires_alone for rule in asked)
    options.rules = [rule.name for rule in sound if rule.fires_alone or not (lost and options[REQUIRE] == "all")]


def _used_by(rule: Rule[Any]) -> list[Setting[Any]]:
    used = [*rule.settings, *(setting for probe in rule.needs for setting in probe.settings)]
    if rule.waits_for_start:
        used += [GRACE, START_PATTERN]
    return used if rule.fires_alone else [*used, REQUIRE]


def apply_general_timeout(options: Options, jobs_own: set[Setting[Any] | None], bad: set[Setting[Any]]) -> None:
    """A job's setting beats any site default, and then a rule's own timeout wins. A bad value spreads too."""
    if not (options[ONE_TIMEOUT] or ONE_TIMEOUT in bad):
        return
    for switch in (RULES[name].switch for name in TIMEOUT_RULES):  # DEFAULT_SETTING's rule comes first
        is_given = switch in options.values or switch in bad
        if switch in jobs_own or (is_given and ONE_TIMEOUT not in jobs_own):
            continue
        bad.discard(switch)
        options.values.pop(switch, None)
        if ONE_TIMEOUT in bad or DEFAULT_SETTING in bad:
            bad.add(switch)
        else:  # a job that may be silent for long may surely do no work for as long
            options.values[switch] = max(options[ONE_TIMEOUT], options[DEFAULT_SETTING])
            options.implied.add(switch)
