"""Uploaded files."""

from dumps_assets.tables import drift
from dumps_assets.tables.declaration import STEADY, I, L, S, Table
from dumps_assets.tables.rules import (
    COMMENT,
    TEXT,
    USER,
    DropFlagged,
    KeepReferenced,
    KnownBits,
    Mask,
    Reference,
)

TABLES = (
    Table(
        "image",
        "One row for the current version of each uploaded file.",
        dict(
            img_name=S, img_size=L, img_width=I, img_height=I, img_bits=I, img_media_type=S, img_major_mime=S,
            img_minor_mime=S, img_description_id=L, img_actor=L, img_timestamp=S, img_sha1=S,
        ),
        key=("img_name",),
        thresholds=STEADY,
        timestamp="img_timestamp",
        unread=("img_metadata",),
    ),
    Table(
        "file",
        "One row for each uploaded file, on wikis that have moved to the file tables of MediaWiki 1.44.",
        dict(file_id=L, file_name=S, file_latest=L, file_type=I, file_deleted=I),
        key=("file_id",),
        thresholds=STEADY,
        rules=(DropFlagged("file_deleted"),),
        implied=drift.since_1_44,
    ),
    Table(
        "filerevision",
        "One row for each version of a file in `file`. Metadata past 3,200 bytes is replaced by a note.",
        dict(
            fr_id=L, fr_file=L, fr_size=L, fr_width=L, fr_height=L, fr_metadata=S, fr_metadata_byte_len=L,
            fr_bits=I, fr_description_id=L, fr_actor=L, fr_timestamp=S, fr_sha1=S, fr_archive_name=S,
            fr_deleted=I,
        ),
        key=("fr_id",),
        thresholds=STEADY,
        rules=(
            KnownBits("fr_deleted"),
            KeepReferenced("fr_file", (Reference("file", "file_id"),)),
            Mask(
                "fr_deleted",
                TEXT,
                (
                    "fr_size", "fr_width", "fr_height", "fr_bits", "fr_metadata", "fr_metadata_byte_len",
                    "fr_sha1", "fr_archive_name",
                ),
            ),
            Mask("fr_deleted", COMMENT, ("fr_description_id",), 0),
            Mask("fr_deleted", USER, ("fr_actor",)),
        ),
        adapt=drift.filerevision,
        implied=drift.since_1_44,
        timestamp="fr_timestamp",
    ),
    Table(
        "filetypes",
        "One row for each media type that `file` uses.",
        dict(ft_id=L, ft_media_type=S, ft_major_mime=S, ft_minor_mime=S),
        key=("ft_id",),
        thresholds=STEADY,
        after=("file",),
        implied=drift.since_1_44,
    ),
)
