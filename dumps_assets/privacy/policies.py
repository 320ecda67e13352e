"""What each policy lets a wiki's redacted data show."""

from dataclasses import dataclass
from typing import Any, Literal

from dumps_assets.settings.wiki import Wiki

# The two values of `policy`, which are for public wikis, and what holds for internal ones.
Policy = Literal["stock", "wikimedia", "internal"]

# The logs that MediaWiki and its bundled extensions show an anonymous reader.
STOCK_LOG_TYPES = frozenset(
    """
    abusefilter block contentmodel create delete import interwiki managetags merge move newusers pagelang
    patrol protect renameuser rights tag thanks upload
    """.split()  # noqa: SIM905
)
WIKIMEDIA_LOG_TYPES = STOCK_LOG_TYPES | frozenset(
    """
    articlefeedbackv5 campus close course eparticle gather gblblock gblrename gblrights globalauth
    growthexperiments gwtoolset institution instructor liquidthreads lock massmessage moodbar mwoauthconsumer
    newsletter notifytranslators online pagetranslation pagetriage-copyvio pagetriage-curation
    pagetriage-deletion review spamblacklist stable student timedmediahandler translationreview usermerge
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class PrivacySettings:
    """All settings that decide what a wiki's redacted data shows. Manifests record them as `rules`."""

    policy: Policy
    log_types: tuple[str, ...]
    excluded_tables: tuple[str, ...]
    real_names: bool

    @staticmethod
    def of(wiki: Wiki) -> "PrivacySettings":
        policy: Policy = wiki.policy if wiki.visibility == "public" else "internal"
        logs = STOCK_LOG_TYPES if policy == "stock" else WIKIMEDIA_LOG_TYPES
        return PrivacySettings(
            policy,
            tuple(sorted(logs.union(wiki.add_log_types).difference(wiki.remove_log_types))),
            tuple(sorted({*wiki.exclude_tables, *(["archive"] if policy == "stock" else [])})),
            wiki.publish_real_names,
        )

    def as_rules(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()}
