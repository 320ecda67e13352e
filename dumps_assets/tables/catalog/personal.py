"""Tables that only private snapshots hold."""

from dumps_assets.tables import drift
from dumps_assets.tables.declaration import VOLATILE, B, I, L, S, Table, Thresholds, null, versioned

TABLES = (
    Table(
        "watchlist",
        "One row for each title that an account watches.",
        dict(
            wl_id=L("Id of the row"),
            wl_user=L("The watching account, a `user_id`"),
            wl_namespace=I("Namespace of the watched title"),
            wl_title=S("The watched title"),
            wl_notificationtimestamp=S("Time of the first change that the account has not seen, if any"),
        ),
        key=("wl_id",),
        thresholds=VOLATILE,
        private_only=True,
    ),
    Table(
        "cu_changes",
        "One row for each edit of the month that CheckUser recorded. It is deleted after 90 days.",
        dict(
            cuc_id=L("Id of the row"),
            cuc_namespace=L("Namespace of the edited page"),
            cuc_title=S("Title of the edited page"),
            cuc_user=L("The editor's `user_id`; 0 without an account"),
            cuc_user_text=S("The editor's name or address"),
            cuc_actor=versioned(L("The editor, an `actor_id`")),
            cuc_comment=S("The edit summary"),
            cuc_comment_id=versioned(L("The edit summary, a `comment_id`")),
            cuc_minor=B("Whether the edit is marked as minor"),
            cuc_page_id=L("The edited page, a `page_id`"),
            cuc_this_oldid=L("The new revision, a `rev_id`"),
            cuc_last_oldid=L("The revision before it, a `rev_id`"),
            cuc_type=I("Kind of change: 0 an edit, 1 a new page, 3 a log entry"),
            cuc_timestamp=S("When it happened"),
            cuc_ip=null(S("Former readable address; see `cuc_ip_hex`")),
            cuc_ip_hex=S("The editor's IP address, in hexadecimal"),
            cuc_agent=S("The editor's User-Agent header"),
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
            sub_id=L("Id of the subscription"),
            sub_item=S("DiscussionTools' name for the discussion"),
            sub_namespace=I("Namespace of the page on which it was subscribed to"),
            sub_title=S("Title of that page"),
            sub_section=S("Heading of the discussion at that time"),
            sub_state=I("0 unsubscribed, 1 subscribed, 2 subscribed automatically"),
            sub_user=L("The subscriber, a `user_id`"),
            sub_created=S("When it began"),
            sub_notified=S("When the subscriber was last notified"),
        ),
        key=("sub_id",),
        thresholds=VOLATILE,
        implied=drift.unknowable,
        private_only=True,
    ),
)
