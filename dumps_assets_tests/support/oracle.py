"""What a public snapshot must hold, worked out row by row and apart from the product's rules."""

import struct
from datetime import datetime

import pymysql

from dumps_assets.privacy.policies import WIKIMEDIA_LOG_TYPES
from dumps_assets.tables.catalog import TABLES, table_names

NEVER = {"user_email", "user_real_name", "user_touched", "user_password_expires", "ar_comment_id", "pr_user"}


def stored_rows(mariadb, database, prefix=""):
    with mariadb.connect(database) as connection, connection.cursor(pymysql.cursors.DictCursor) as cursor:
        tables = {}
        for (name,) in mariadb.sql("SHOW TABLES", database):
            if name.removeprefix(prefix) in (*TABLES, "revision_comment_temp"):
                cursor.execute(f"SELECT * FROM `{name}`")
                tables[name.removeprefix(prefix)] = list(cursor.fetchall())
        return tables


def _blank(row, condition, value, *columns):
    if condition:
        row.update(dict.fromkeys(columns, value))


def _blocks(db):
    if "block" in db:
        targets = {row["bt_id"]: row for row in db["block_target"]}
        db["ipblocks"] = [
            {name.replace("bl_", "ipb_"): value for name, value in block.items()}
            | {
                "ipb_auto": target["bt_auto"],
                "ipb_user": target["bt_user"],
                "ipb_address": target["bt_address"] or target["bt_user_text"],
                "ipb_range_start": target["bt_range_start"] or target["bt_ip_hex"] or b"",
                "ipb_range_end": target["bt_range_end"] or b"",
            }
            for block in db["block"]
            for target in [targets[block["bl_target"]]]
        ]
        gone = {row["bl_target"] for row in db["block"] if row["bl_deleted"]}
        db["block"] = [row for row in db["block"] if row["bl_target"] not in gone]
        db["block_target"] = [row for row in db["block_target"] if row["bt_id"] not in gone]
        for row in db["block_target"]:
            _blank(row, row["bt_auto"], None, "bt_address", "bt_ip_hex", "bt_range_start", "bt_range_end")
    hiding = [row for row in db["ipblocks"] if row["ipb_deleted"]]
    omitted = {
        row["ipb_id"] for row in db["ipblocks"] if row["ipb_address"] in {h["ipb_address"] for h in hiding}
    }
    db["ipblocks"] = [row for row in db["ipblocks"] if row["ipb_id"] not in omitted]
    db["ipblocks_restrictions"] = [
        row for row in db["ipblocks_restrictions"] if row["ir_ipb_id"] not in omitted
    ]
    for row in db["ipblocks"]:
        _blank(row, row["ipb_auto"], None, "ipb_address", "ipb_range_start", "ipb_range_end")
    return {row["ipb_user"] for row in hiding} - {0, None}


def _edits(db):
    comments = {
        row["revcomment_rev"]: row["revcomment_comment_id"] for row in db.get("revision_comment_temp", [])
    }
    for row in db["revision"]:
        row["rev_comment_id"] = row["rev_comment_id"] or comments.get(row["rev_id"], 0)
        _blank(row, row["rev_deleted"] & 1, None, "rev_len", "rev_sha1")
        _blank(row, row["rev_deleted"] & 2, None, "rev_comment_id")
        _blank(row, row["rev_deleted"] & 4, None, "rev_actor")
    for row in db["archive"]:
        _blank(row, row["ar_deleted"] & 1, None, "ar_len", "ar_sha1")
        _blank(row, row["ar_deleted"] & 4, 0, "ar_actor")
        _blank(row, row["ar_deleted"] & 8, None, "ar_title")
    db["logging"] = [row for row in db["logging"] if row["log_type"].decode() in WIKIMEDIA_LOG_TYPES]
    for row in db["logging"]:
        _blank(row, row["log_deleted"] & 1, None, "log_action", "log_namespace", "log_title", "log_page")
        _blank(row, row["log_deleted"] & 2, 0, "log_comment_id")
        _blank(row, row["log_deleted"] & 4, 0, "log_actor")
        _blank(row, row["log_deleted"], None, "log_params")
    no_text = {row["rev_id"] for row in db["revision"] if row["rev_deleted"] & 1}
    no_text |= {row["ar_rev_id"] for row in db["archive"] if row["ar_deleted"] & 1}
    for row in db["slots"]:
        _blank(row, row["slot_revision_id"] in no_text, None, "slot_content_id")


def expected_rows(db):
    """From `stored_rows`, each public table's rows in the lake's columns."""
    hidden = _blocks(db)
    _edits(db)

    def values(*columns):
        return {
            row.get(column) for rows in db.values() for row in rows for column in columns if column in row
        }

    def keep(table, column, allowed):
        db[table] = [row for row in db[table] if row[column] in allowed]

    accounts = values("user_id") - hidden
    actors = values("rev_actor", "ar_actor", "log_actor", "ipb_by_actor", "img_actor")
    db["actor"] = [
        row
        for row in db["actor"]
        if row["actor_user"] not in hidden and (row["actor_user"] in accounts or row["actor_id"] in actors)
    ]
    keep(
        "comment",
        "comment_id",
        values("rev_comment_id", "log_comment_id", "ipb_reason_id", "img_description_id"),
    )
    keep("content", "content_id", values("slot_content_id"))
    keep("linktarget", "lt_id", values("pl_target_id", "tl_target_id"))
    keep("user", "user_id", accounts)
    keep("user_groups", "ug_user", accounts)
    keep("user_properties", "up_user", accounts)
    keep("user_properties", "up_property", {b"disablemail", b"fancysig", b"gender", b"nickname"})
    for row in db["user"]:
        row.setdefault("user_is_temp", 0)
    for row in db["externallinks"]:
        if "el_index" in row:
            scheme, slashes, rest = row["el_index"].partition(b"//")
            host, slash, path = rest.partition(b"/")
            row |= {"el_to_domain_index": scheme + slashes + host, "el_to_path": slash + path}
    return {name: [_in_lake_form(name, row) for row in db.get(name, [])] for name in table_names()}


def _in_lake_form(table, row):
    formed = {}
    for name, column in TABLES[table].columns.items():
        value = None if name in NEVER else row.get(column.bytes_of or name)
        if isinstance(value, datetime):
            value = str(value)
        elif isinstance(value, bytes) and column.type == "string":
            value = value.decode(errors="replace")
        elif value is not None and column.type == "boolean":
            value = bool(value)
        elif value is not None and column.type == "float":
            (value,) = struct.unpack("f", struct.pack("f", value))
        formed[name] = value
    return formed
