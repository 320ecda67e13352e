"""Accounts, actors and blocks."""

from dumps_assets.tables import drift
from dumps_assets.tables.declaration import (
    CUMULATIVE,
    EXPIRING,
    VOLATILE,
    B,
    I,
    L,
    S,
    Table,
    bytes_of,
    null,
    private,
    versioned,
)
from dumps_assets.tables.rules import ANY, DropFlagged, DropHidden, KeepReferenced, Mask, Reference

_USERS = (Reference("user", "user_id"),)

TABLES = (
    Table(
        "actor",
        "One row for each account, address or imported name that has acted.",
        dict(actor_id=L, actor_user=L, actor_name=S),
        key=("actor_id",),
        thresholds=CUMULATIVE,
        rules=(
            DropHidden("actor_user", "users"),
            KeepReferenced(
                "actor_id",
                (
                    Reference("revision", "rev_actor"),
                    Reference("archive", "ar_actor"),
                    Reference("logging", "log_actor"),
                    Reference("ipblocks", "ipb_by_actor"),
                    Reference("block", "bl_by_actor"),
                    Reference("image", "img_actor"),
                    Reference("filerevision", "fr_actor"),
                ),
                or_accounts=True,
            ),
        ),
    ),
    Table(
        "user",
        "One row for each account.",
        dict(
            user_id=L, user_name=S, user_name_binary=bytes_of("user_name"), user_real_name=private(S),
            user_email=null(S), user_touched=private(S), user_registration=S, user_editcount=L,
            user_password_expires=private(S), user_is_temp=versioned(B),
        ),
        key=("user_id",),
        thresholds=CUMULATIVE,
        rules=(
            DropHidden("user_id", "users"),
            KeepReferenced(
                "user_id",
                (
                    Reference("actor", "actor_user"),
                    Reference("ipblocks", "ipb_user", unless_shared=True),
                    Reference("user_groups", "ug_user", unless_shared=True),
                ),
                if_shared="user",
            ),
        ),
        after=("actor",),
        adapt=drift.user,
        unread=(
            "user_password", "user_newpassword", "user_newpass_time", "user_token", "user_email_token",
            "user_email_token_expires", "user_email_authenticated",
        ),
    ),
    Table(
        "user_groups",
        "One row for each membership of an account in a group.",
        dict(ug_user=L, ug_group=S, ug_expiry=S),
        key=("ug_user", "ug_group"),
        thresholds=VOLATILE,
        rules=(DropHidden("ug_user", "users"), KeepReferenced("ug_user", _USERS, if_shared="user_groups")),
    ),
    Table(
        "user_properties",
        "One row for each allow-listed preference that an account has set.",
        dict(up_user=L, up_property=S, up_value=S),
        key=("up_user", "up_property"),
        thresholds=VOLATILE,
        rules=(DropHidden("up_user", "users"), KeepReferenced("up_user", _USERS, if_shared="user")),
        adapt=drift.user_properties,
    ),
    Table(
        "ipblocks",
        "One row for each block, on every MediaWiki version.",
        dict(
            ipb_id=L, ipb_address=S, ipb_user=L, ipb_by=null(L), ipb_by_text=null(S), ipb_reason=null(S),
            ipb_timestamp=S, ipb_auto=B, ipb_anon_only=B, ipb_create_account=B, ipb_enable_autoblock=B,
            ipb_expiry=S, ipb_range_start=S, ipb_range_end=S, ipb_deleted=B, ipb_block_email=B,
            ipb_allow_usertalk=B, ipb_parent_block_id=L, ipb_by_actor=L, ipb_reason_id=L, ipb_sitewide=B,
        ),
        key=("ipb_id",),
        thresholds=EXPIRING,
        rules=(
            DropFlagged("ipb_deleted"),
            DropHidden("ipb_id", "blocks"),
            DropHidden("ipb_parent_block_id", "blocks"),
            DropHidden("ipb_user", "users"),
            Mask("ipb_auto", ANY, ("ipb_address", "ipb_range_start", "ipb_range_end")),
        ),
        adapt=drift.ipblocks,
        timestamp="ipb_timestamp",
    ),
    Table(
        "ipblocks_restrictions",
        "One row for each page, namespace or action that a partial block covers.",
        dict(ir_ipb_id=L, ir_type=L, ir_value=L),
        key=("ir_ipb_id", "ir_type", "ir_value"),
        thresholds=EXPIRING,
        rules=(KeepReferenced("ir_ipb_id", (Reference("ipblocks", "ipb_id"),)),),
    ),
    Table(
        "block_target",
        "One row for each blocked account, address or range, from MediaWiki 1.42.",
        dict(
            bt_id=L, bt_address=S, bt_user=L, bt_user_text=S, bt_auto=B, bt_range_start=S, bt_range_end=S,
            bt_ip_hex=S, bt_count=I,
        ),
        key=("bt_id",),
        thresholds=EXPIRING,
        rules=(
            DropHidden("bt_id", "targets"),
            DropHidden("bt_user", "users"),
            Mask("bt_auto", ANY, ("bt_address", "bt_ip_hex", "bt_range_start", "bt_range_end")),
        ),
        implied=drift.uses_new_blocks,
    ),
    Table(
        "block",
        "One row for each block, from MediaWiki 1.42.",
        dict(
            bl_id=L, bl_target=L, bl_by_actor=L, bl_reason_id=L, bl_timestamp=S, bl_anon_only=B,
            bl_create_account=B, bl_enable_autoblock=B, bl_expiry=S, bl_deleted=I, bl_block_email=B,
            bl_allow_usertalk=B, bl_parent_block_id=L, bl_sitewide=B,
        ),
        key=("bl_id",),
        thresholds=EXPIRING,
        rules=(
            DropFlagged("bl_deleted"),
            DropHidden("bl_parent_block_id", "blocks"),
            KeepReferenced("bl_target", (Reference("block_target", "bt_id"),)),
        ),
        implied=drift.uses_new_blocks,
        timestamp="bl_timestamp",
    ),
)
