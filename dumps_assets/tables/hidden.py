"""Who and what a wiki's suppressing blocks hide."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np

from dumps_assets.tables.catalog import TABLES
from dumps_assets.tables.drift import uses_new_blocks
from dumps_assets.tables.id_sets import NO_IDS, Ids, distinct
from dumps_assets.tables.policy import Policy
from dumps_assets.tables.selection import Schema, Selection, Unsafe


@dataclass(frozen=True, eq=False)
class Hidden:
    users: Ids = field(default_factory=NO_IDS.copy)
    blocks: Ids = field(default_factory=NO_IDS.copy)  # every block on a target that has a suppressing one
    targets: Ids = field(default_factory=NO_IDS.copy)

    def with_users(self, users: Ids) -> "Hidden":
        return replace(self, users=distinct([self.users, users]))

    def digest(self) -> str:
        return hashlib.sha256(b"|".join(ids.tobytes() for ids in vars(self).values())).hexdigest()


def find_hidden(schema: Schema, policy: Policy) -> Hidden:
    """Looks in both shapes of the block tables, as a wiki in mid-migration has both."""
    select = Selection(TABLES["block"], schema, policy)
    table = schema.session.table
    rows = []
    if select.exists("block") or select.exists("block_target") or uses_new_blocks(select):
        if not select.exists("ipblocks") and not select.exists("block") and select.is_denied("ipblocks"):
            raise select.denied("block" if _has_left_ipblocks(select) else "ipblocks")
        select.require("bl_id", "bl_target", "bl_deleted", table="block", kind=Unsafe)
        select.require("bt_id", "bt_user", table="block_target", kind=Unsafe)
        rows += schema.session.rows(
            f"SELECT bt_user, other.bl_id, hiding.bl_target FROM {table('block')} AS hiding "
            f"JOIN {table('block')} AS other ON other.bl_target = hiding.bl_target "
            f"LEFT JOIN {table('block_target')} ON bt_id = hiding.bl_target WHERE hiding.bl_deleted <> 0"
        )
    if select.exists("ipblocks") or (select.is_denied("ipblocks") and not _has_left_ipblocks(select)):
        select.require("ipb_id", "ipb_user", "ipb_address", "ipb_deleted", table="ipblocks", kind=Unsafe)
        rows += schema.session.rows(
            f"SELECT hiding.ipb_user, other.ipb_id, 0 FROM {table('ipblocks')} AS hiding "
            f"LEFT JOIN {table('ipblocks')} AS other ON other.ipb_address = hiding.ipb_address "
            "WHERE hiding.ipb_deleted <> 0"
        )
    return Hidden(*(distinct([np.array([row[place] or 0 for row in rows], np.int64)]) for place in range(3)))


def _has_left_ipblocks(select: Selection) -> bool:
    """The release that dropped `ipblocks` dropped the titles of page links too."""
    return select.has("pl_target_id", "pagelinks") and not select.has("pl_title", "pagelinks")
