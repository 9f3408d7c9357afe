"""What guards the site is decided by the startd's answer, since a job can rewrite its own copy of its ad."""

from __future__ import annotations

import re

from ..condor.ad import Ad
from ..condor.quoting import quote
from ..condor.site import Site, read_site, site_path
from .config import CONTAINER_ATTRIBUTES, Config
from .startd import OWN_ATTRIBUTES, Slot

_VM_UNIVERSE = 13
_WORDS = {"true", "false", "undefined", "error", "is", "isnt", "my"}


def startds_ad(slot: Slot) -> Ad:
    """Returns the literals of the answer. An expression in it could name what the answer lacks."""
    ad = Ad()
    for name, value in slot.attributes.items():
        if _is_literal(value):
            ad.set(name, quote(value) if isinstance(value, str) else str(value).lower())
    if user := ad.string("RemoteUser"):  # these two in a slot's ad would change what START and RANK mean
        for name, text in (("User", user), ("Owner", user.rpartition("@")[0])):
            ad.set(name, ad.text(name) or quote(text))
    return ad


def may_be_container(slot: Slot, config: Config) -> bool:
    if not slot.is_told:
        return False  # the job's own ad and the kernel tell, as they do the hook
    asks_for_one = any(slot.attributes.get(name.lower()) not in (None, False, "") for name in CONTAINER_ATTRIBUTES)
    is_vm = slot.attributes.get("jobuniverse") == _VM_UNIVERSE
    return asks_for_one or is_vm or bool(config.lacks(CONTAINER_ATTRIBUTES))


def read_guarded_site(slot: Slot, config: Config) -> Site:
    site = read_site(site_path(), startds_ad(slot))
    expressions = {name for name, value in slot.attributes.items() if value is not None and not _is_literal(value)}
    known = [name for name in config.job_attributes if name.lower() not in expressions]
    for key, names in unanswered(site, known, slot.is_told).items():
        setattr(site, "allow_" + key[len("Allow") :].lower(), False)
        why = "STARTD_JOB_ATTRS lacks or is no literal" if slot.is_told else "the pilot's startd does not tell"
        lack = f"it depends on {names[0]}, which {why}"
        site.mistakes.append(f"{site.place(key)}: {key} counts as false: {lack}")
    return site


def unanswered(site: Site, job_attributes: list[str], is_told: bool = True) -> dict[str, list[str]]:
    """Returns for each Allow key, the attributes that it needs and that the startd does not tell."""
    known = _WORDS | {name.lower() for name in (*OWN_ATTRIBUTES, "User", "Owner", *job_attributes) if is_told}
    lacking = {}
    for key in site.entries.names("Allow"):
        bare = re.sub(r'"(?:\\"|[^"])*"', "", site.entries.text(key) or "")
        if names := [name for name in re.findall(r"\b[A-Za-z_]\w*\b(?!\s*\()", bare) if name.lower() not in known]:
            lacking[key] = names
    return lacking


def _is_literal(value: object) -> bool:
    return isinstance(value, (int, float)) or (isinstance(value, str) and not value.startswith("/Expr("))
