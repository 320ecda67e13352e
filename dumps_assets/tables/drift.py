"""How tables differ between MediaWiki versions. Each wiki's columns decide, never its version number."""

from typing import TYPE_CHECKING

from dumps_assets import months

if TYPE_CHECKING:
    from dumps_assets.tables.selection import Selection

# Tables that are read only to complete another, or to learn what is hidden.
SIDE_TABLES = (
    "revision_actor_temp", "revision_comment_temp", "user_editcount", "cu_useragent",
    "filearchive", "oldimage",
)  # fmt: skip

PUBLIC_PREFERENCES = ("disablemail", "fancysig", "gender", "nickname")
# Extensions keep tokens among the preferences, so private snapshots have an allow-list too.
PRIVATE_PREFERENCES = (*PUBLIC_PREFERENCES, "date", "language", "skin", "timecorrection", "variant")
MAX_METADATA_BYTES = 3200


def revision(select: "Selection") -> None:
    """Until 1.39 and 1.41, the actor and the comment are in side tables."""
    for column, side, key, value in (
        ("rev_actor", "revision_actor_temp", "revactor_rev", "revactor_actor"),
        ("rev_comment_id", "revision_comment_temp", "revcomment_rev", "revcomment_comment_id"),
    ):
        own = select.has(column)
        newest = f"SELECT {column} FROM {select.session.table('revision')} ORDER BY rev_id DESC LIMIT 1"
        if select.schema.exists(side):
            select.join(side, f"{key} = rev_id", key, value)
            resolved = f"COALESCE(NULLIF({column}, 0), {value}, {column})" if own else value
            select.derive(column, resolved, value)
        elif not own:
            select.require(column)
        elif select.schema.is_denied(side) and select.session.value(newest) == 0:
            raise select.schema.denied(side)


def externallinks(select: "Selection") -> None:
    """Until 1.41, domain and path are one column, which `values.py` splits."""
    if select.has("el_index"):
        select.copy("_el_index", "el_index")
    else:
        select.require("el_to_domain_index", "el_to_path")


def link_target(select: "Selection") -> None:
    """A link names its target by id, by title, or both while a migration runs."""
    target = select.table.link_target
    if target and not select.has(target.id):
        select.require(target.title, *filter(None, [target.namespace]))


def ipblocks(select: "Selection") -> None:
    """From 1.43, and on some 1.42 wikis, blocks are in `block` and `block_target`."""
    if select.schema.exists("ipblocks") and not select.schema.has_rows("block"):
        return
    if not select.schema.exists("block"):
        raise select.schema.missing("block" if select.schema.is_denied("block") else "ipblocks")
    select.read_from("block")
    targets = ("bt_id", "bt_address", "bt_user", "bt_user_text", "bt_auto", "bt_range_start", "bt_range_end")
    select.join("block_target", "bt_id = bl_target", *targets, "bt_ip_hex")
    select.require("bl_id", "bl_target", "bl_deleted")
    for name in select.table.columns:
        if select.has(source := name.replace("ipb_", "bl_", 1)):
            select.copy(name, source)
    select.copy("ipb_auto", "bt_auto")
    select.copy("ipb_user", "bt_user")
    select.derive("ipb_address", "COALESCE(bt_address, bt_user_text)", width=255)
    select.derive("ipb_range_start", "COALESCE(bt_range_start, bt_ip_hex, '')", width=255)
    select.derive("ipb_range_end", "COALESCE(bt_range_end, '')", width=255)
    if not select.policy.private:
        # A redacting view shows the other blocks of a hidden user, but not their target.
        select.derive("ipb_deleted", "CASE WHEN bt_id IS NULL THEN 1 ELSE bl_deleted END")


def user(select: "Selection") -> None:
    if not select.has("user_is_temp"):
        if select.schema.is_since_1_41 and select.session.is_denied("user", "user_is_temp"):
            select.require("user_is_temp")
        select.derive("user_is_temp", "0")
    if select.schema.exists("user_editcount"):
        shards = (
            f"SELECT SUM(uec_count) FROM {select.session.table('user_editcount')} WHERE uec_user = user_id"
        )
        own = "user_editcount" if select.has("user_editcount") else "0"
        select.derive("user_editcount", f"COALESCE(({shards}), {own})")
    wiki = select.policy.wiki
    if wiki.publish_real_names and select.has("user_real_name"):
        select.copy("user_real_name", "user_real_name")
    if wiki.private_emails and select.policy.private:
        select.copy("user_email", "user_email")


def user_properties(select: "Selection") -> None:
    allowed = PRIVATE_PREFERENCES if select.policy.private else PUBLIC_PREFERENCES
    select.require("up_property")
    select.where(f"up_property IN ({', '.join(map(select.session.literal, allowed))})")


def filerevision(select: "Selection") -> None:
    select.require("fr_metadata")
    length = f"LENGTH({select.as_bytes('fr_metadata')})"
    too_big = select.session.literal('{"too_big": 1}')
    select.derive("fr_metadata_byte_len", length)
    select.derive(
        "fr_metadata", f"CASE WHEN {length} > {MAX_METADATA_BYTES} THEN {too_big} ELSE fr_metadata END"
    )


def cu_changes(select: "Selection") -> None:
    """One calendar month. User, comment and agent are inline in old rows, and looked up in new ones."""
    month = select.policy.snapshot
    start, end = (select.session.literal(months.start(each)) for each in (month, months.shift(month, 1)))
    select.require("cuc_timestamp")
    select.where(f"cuc_timestamp >= {start} AND cuc_timestamp < {end}")
    for name, reference, table, key, value in (
        ("cuc_user", "cuc_actor", "actor", "actor_id", "actor_user"),
        ("cuc_user_text", "cuc_actor", "actor", "actor_id", "actor_name"),
        ("cuc_comment", "cuc_comment_id", "comment", "comment_id", "comment_text"),
        ("cuc_agent", "cuc_agent_id", "cu_useragent", "cuua_id", "cuua_text"),
    ):
        if not select.has(reference):
            continue
        select.join(table, f"{key} = {reference}", key, value)
        found = {
            "cuc_user": "CASE WHEN actor_id IS NOT NULL THEN COALESCE(actor_user, 0) END",
            "cuc_agent": "COALESCE(cuua_text, '')",
        }.get(name, value)
        select.derive(
            name, f"CASE WHEN {reference} > 0 THEN {found} ELSE {name} END" if select.has(name) else found
        )


def unknowable(_: "Selection") -> bool:
    """For an extension's table, which nothing else gives away."""
    return False


def uses_link_targets(select: "Selection") -> bool:
    links = {"templatelinks": "tl", "pagelinks": "pl", "categorylinks": "cl", "imagelinks": "il"}
    return any(select.has(f"{prefix}_target_id", table) for table, prefix in links.items())


def uses_new_blocks(select: "Selection") -> bool:
    return select.schema.uses_new_blocks


def since_1_44(select: "Selection") -> bool:
    return select.has("cl_target_id", "categorylinks") and select.schema.is_denied(select.table.name)


def since_1_45(select: "Selection") -> bool:
    return since_1_44(select) and not select.has("cl_to", "categorylinks")
