"""`condor_watchdog check`: the mistakes in a submit file or a DAG, and what it will have watched."""

from __future__ import annotations

import argparse
from collections.abc import Hashable, Iterable
from typing import TypeVar

from ...condor.site import is_watched
from ...settings.common import ONE_TIMEOUT
from ...settings.spec import Options
from ...text import listing
from ...tick.options import read_options
from ..submit_file import Description, Kind, describe, read_lines
from ..terminal import show, show_item
from . import placement, settings
from .dag import Dag, is_dag, read_dag
from .holds import review_holds
from .patterns import review_patterns
from .policy import review_policy
from .reach import Shape, notes_on_reach, review_reach
from .review import Remark, Review
from .site import SiteDefaults, ask_the_site
from .trial import try_patterns
from .words import in_words

T = TypeVar("T", bound=Hashable)

_MOST_KINDS_SHOWN = 5
_MOST_REMARKS_SHOWN = 50
_HOW_TO_WATCH = 'This job is not watched, unless the site chooses it. To watch it, add +WatchdogTimeout = "1h".'


def main(arguments: argparse.Namespace) -> int:
    lines, site = read_lines(arguments.file), ask_the_site()
    has_nodes = is_dag(arguments.file, lines)
    dag = read_dag(arguments.file) if has_nodes else Dag([("", each) for each in describe(lines, arguments.file)])
    by_kind: dict[Kind, tuple[Review, Options]] = {}
    for _, description in dag.jobs:
        if description.kind not in by_kind:
            by_kind[description.kind] = _review(description, site)
    jobs = [(node, description, by_kind[description.kind][0]) for node, description in dag.jobs]
    trial = try_patterns(arguments.log, [options for _, options in by_kind.values()]) if arguments.log else Review()

    mistakes = [("", Remark(text)) for text in dag.mistakes]
    warnings = [("", Remark(text)) for text in dag.gaps]
    if has_nodes:
        mistakes += [(node, remark) for node, each in dag.jobs for remark in placement.ignored_in_a_dag(each)]
        mistakes += [
            (node, remark) for node, own in dag.lines.items() for remark in placement.after_the_last_queue(own)
        ]
    else:
        mistakes += [("", remark) for remark in placement.after_the_last_queue(lines)]
        warnings += [("", remark) for remark in placement.after_a_queue(lines, [each for _, each in dag.jobs])]
    for node, description, review in jobs:
        mistakes += [(node, remark) for remark in review.mistakes]
        warnings += [(node, remark) for remark in [*map(Remark, description.gaps), *review.warnings]]
    _show_remarks("error", "red", mistakes)
    _show_remarks("warning", "yellow", warnings + [("", remark) for remark in trial.warnings])
    _show_words([(node or description.item, tuple(review.words)) for node, description, review in jobs], has_nodes)
    for line in trial.words:
        show(line)
    return 1 if mistakes else 0


def _review(description: Description, site: SiteDefaults) -> tuple[Review, Options]:
    review, ad, shape = Review(), description.ad, Shape(description)
    if not description.queue.line:
        review.warn("the file has no queue statement, so it needs condor_submit -queue")
    deferred = settings.review_as_written(description, review)
    has_own_timeout = ad.text(ONE_TIMEOUT.name) is not None
    if site.expression() and not has_own_timeout:
        deferred[ONE_TIMEOUT.name] = "the site's timeout"
    site_file = site.site_file()
    options = read_options(ad, site_file)
    settings.review_values(description, options, review)
    watched = is_watched(ad, site_file)
    acts = review_policy(description, watched or shape.brings_run, review)
    notes = review_holds(description, options, shape, site, bool(acts), review) if watched else []
    if watched:
        review_patterns(description, options, review)
        able = review_reach(shape, options, review)
        notes = [*notes_on_reach(shape, able, options), *acts, *notes]
        review.words = site.in_words(has_own_timeout) + in_words(options, able, deferred, notes)
    elif shape.brings_run and not ad.names("Watchdog"):
        review.words = ["This job starts `condor_watchdog run`, whose flags are not checked here.", *acts]
    else:
        review.words = ["This job is not watched: it opts out." if ad.names("Watchdog") else _HOW_TO_WATCH]
    return review, options


def _grouped(labelled: Iterable[tuple[str, T]]) -> list[tuple[list[str], T]]:
    labels: dict[T, dict[str, None]] = {}
    for label, each in labelled:
        labels.setdefault(each, {})[label] = None
    return [(list(filter(None, names)), each) for each, names in labels.items()]


def _nodes(names: list[str]) -> str:
    return f"node{'s' * (len(names) > 1)} {listing(names)}"


def _show_remarks(level: str, style: str, labelled: list[tuple[str, Remark]]) -> None:
    remarks = _grouped(labelled)
    for nodes, remark in remarks[:_MOST_REMARKS_SHOWN]:
        show_item(f"{level}: ", f"{_nodes(nodes)}: {remark.text}" if nodes else remark.text, style)
        for line in remark.correction:
            show(f"    {line}")
    if len(remarks) > _MOST_REMARKS_SHOWN:
        show_item(f"{level}: ", f"there are {len(remarks) - _MOST_REMARKS_SHOWN} more", style)


def _show_words(labelled: list[tuple[str, tuple[str, ...]]], has_nodes: bool) -> None:
    kinds = _grouped(labelled)
    for number, (labels, words) in enumerate(kinds[:_MOST_KINDS_SHOWN], 1):
        if has_nodes:
            show(f"In {_nodes(labels)}:", "bold")
        elif len(kinds) > 1:
            show(f"Jobs such as item {labels[0]}:" if labels else f"Jobs of kind {number}:", "bold")
        for line in words:
            show_item("  - " if line[0].islower() else "", line)
    if len(kinds) > _MOST_KINDS_SHOWN:
        show(f"{len(kinds) - _MOST_KINDS_SHOWN} more kinds of job were checked too.")
