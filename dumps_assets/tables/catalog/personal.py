"""Tables that only private snapshots hold."""

from dumps_assets.tables import drift
from dumps_assets.tables.declaration import VOLATILE, B, I, L, S, Table, Thresholds, null, versioned

TABLES = (
    Table(
        "watchlist",
        "One row for each title that an account watches.",
        dict(wl_id=L, wl_user=L, wl_namespace=I, wl_title=S, wl_notificationtimestamp=S),
        key=("wl_id",),
        thresholds=VOLATILE,
        private_only=True,
    ),
    Table(
        "cu_changes",
        "One row for each edit of the month that CheckUser recorded. It is deleted after 90 days.",
        dict(
            cuc_id=L, cuc_namespace=L, cuc_title=S, cuc_user=L, cuc_user_text=S, cuc_actor=versioned(L),
            cuc_comment=S, cuc_comment_id=versioned(L), cuc_minor=B, cuc_page_id=L, cuc_this_oldid=L,
            cuc_last_oldid=L, cuc_type=I, cuc_timestamp=S, cuc_ip=null(S), cuc_ip_hex=S, cuc_agent=S,
        ),
        key=("cuc_id",),
        thresholds=Thresholds(max_fall=0.95, min_fall_rows=10_000, max_bytes_fall=1),
        adapt=drift.cu_changes,
        implied=drift.unknowable,
        timestamp="cuc_timestamp",
        keep_days=90,
        unread=(
            "cuc_xff", "cuc_xff_hex", "cuc_private", "cuc_actiontext", "cuc_agent_id",
            "cuc_only_for_read_old",
        ),
        private_only=True,
    ),
    Table(
        "discussiontools_subscription",
        "One row for each subscription of an account to a discussion.",
        dict(
            sub_id=L, sub_item=S, sub_namespace=I, sub_title=S, sub_section=S, sub_state=I, sub_user=L,
            sub_created=S, sub_notified=S,
        ),
        key=("sub_id",),
        thresholds=VOLATILE,
        implied=drift.unknowable,
        private_only=True,
    ),
)
