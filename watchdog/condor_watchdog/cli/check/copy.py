"""Whether a job's work is copied home before it leaves its slot, and what the job is granted for that."""

from __future__ import annotations

from ... import limits
from ...settings.common import ACTION, POST_MORTEM
from ...settings.spec import Options
from .reach import Shape
from .review import Review
from .site import SiteDefaults

_ALLOWS = "lets the job read and write all your files on the access point"
_FOLDER = "the new folder watchdog.CLUSTER.PROC/ in its initial folder"


def review_copy(shape: Shape, options: Options, is_leaving: bool, why_not: str, review: Review) -> list[str]:
    """Returns notes, in words."""
    granted = f"That takes a grant which {_ALLOWS}. WatchdogPostMortem = false refuses it."
    if not is_leaving:
        return [granted] if options[POST_MORTEM] and not why_not else []
    if shape.word("when_to_transfer_output") == "on_exit_or_evict":
        review.warn(
            "with ON_EXIT_OR_EVICT a hold can replace a good checkpoint by a half-written one. With named outputs "
            "too, WatchdogAction kills the job at once, and a policy of your own may rerun it for ever"
        )
    if shape.word("should_transfer_files") in ("no", "false"):
        return [] if why_not else [f"Before it leaves its slot, its post-mortem goes to {_FOLDER}.", granted]
    if why_not:
        return [f"No copy of its logs and files comes home, since {why_not}."]
    return [
        f"Before it leaves its slot, its logs, files and post-mortem are copied to {_FOLDER}. The copy lacks unchanged "
        f"inputs, hidden files, caches, credentials, and what is past {limits.COPY_FILES:,} files or, by default, "
        f"{limits.COPY_BYTES // limits.MIB} MB.",
        granted,
    ]


def why_no_grant(shape: Shape, options: Options, site: SiteDefaults, has_sites_action: bool) -> str:
    if options.values.get(POST_MORTEM) is False:
        return "it has WatchdogPostMortem = false"
    if shape.word("WantIOProxy") == "false":
        return "it has WantIOProxy = false"
    if options[POST_MORTEM] or shape.is_on("WantIOProxy") or shape.universe == "parallel":
        return ""
    if options[ACTION] == "report" and not site.gives_grant:
        whose = "the site's default action" if has_sites_action else "a policy of your own"
        return f"{whose} needs WatchdogPostMortem = true for that, which {_ALLOWS}"
    return "it has WantRemoteUpdates = false" if shape.word("WantRemoteUpdates") == "false" else ""
