"""Turns a fixture wiki into the shape of another MediaWiki version, with the same content."""

# From 1.39.
TO_1_35 = """
CREATE TABLE revision_actor_temp (revactor_rev INT UNSIGNED PRIMARY KEY, revactor_actor BIGINT UNSIGNED NOT NULL)
    SELECT rev_id AS revactor_rev, rev_actor AS revactor_actor FROM revision;
UPDATE revision SET rev_actor = 0;
ALTER TABLE templatelinks ADD tl_namespace INT NOT NULL, ADD tl_title VARBINARY(255) NOT NULL;
UPDATE templatelinks JOIN linktarget ON lt_id = tl_target_id SET tl_namespace = lt_namespace, tl_title = lt_title;
ALTER TABLE templatelinks DROP PRIMARY KEY, DROP tl_target_id, ADD PRIMARY KEY (tl_from, tl_namespace, tl_title);
DROP TABLE linktarget;
ALTER TABLE page MODIFY page_title VARCHAR(255) CHARACTER SET latin1 COLLATE latin1_bin NOT NULL,
    ADD page_restrictions TINYBLOB;
ALTER TABLE user MODIFY user_name VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL;
ALTER TABLE page_restrictions ADD pr_user INT UNSIGNED;
"""

# From 1.39: a 1.42 wiki on which every migration has stopped half way.
TO_HALF_MIGRATED = """
UPDATE revision JOIN revision_comment_temp ON revcomment_rev = rev_id
    SET rev_comment_id = revcomment_comment_id WHERE rev_id % 2 = 0;
DELETE FROM revision_comment_temp WHERE revcomment_rev % 2 = 0;
ALTER TABLE user ADD user_is_temp TINYINT(1) NOT NULL DEFAULT 0;
ALTER TABLE externallinks ADD el_to_domain_index VARBINARY(255) NOT NULL DEFAULT '', ADD el_to_path BLOB;
UPDATE externallinks SET el_to_domain_index = SUBSTRING_INDEX(el_index, '/', 3),
    el_to_path = SUBSTR(el_index, LENGTH(SUBSTRING_INDEX(el_index, '/', 3)) + 1), el_index = '' WHERE el_id % 2 = 0;
INSERT IGNORE INTO linktarget (lt_namespace, lt_title) SELECT pl_namespace, pl_title FROM pagelinks;
ALTER TABLE pagelinks ADD pl_target_id BIGINT UNSIGNED;
UPDATE pagelinks JOIN linktarget ON (lt_namespace, lt_title) = (pl_namespace, pl_title)
    SET pl_target_id = lt_id WHERE pl_from % 2 = 0;
CREATE TABLE block LIKE `2026-10_arwiki`.block;
CREATE TABLE block_target LIKE `2026-10_arwiki`.block_target;
"""

# From 1.43.
TO_1_48 = """
CREATE TABLE collation (collation_id SMALLINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, collation_name VARBINARY(64))
    SELECT DISTINCT cl_collation AS collation_name FROM categorylinks;
INSERT IGNORE INTO linktarget (lt_namespace, lt_title)
    SELECT 14, cl_to FROM categorylinks UNION SELECT 6, il_to FROM imagelinks UNION SELECT 0, 'Only_tested';
ALTER TABLE categorylinks ADD cl_target_id BIGINT UNSIGNED NOT NULL, ADD cl_collation_id SMALLINT UNSIGNED NOT NULL;
UPDATE categorylinks JOIN linktarget ON (lt_namespace, lt_title) = (14, cl_to)
    JOIN collation ON collation_name = cl_collation SET cl_target_id = lt_id, cl_collation_id = collation_id;
ALTER TABLE categorylinks DROP PRIMARY KEY, DROP cl_to, DROP cl_collation, ADD PRIMARY KEY (cl_from, cl_target_id);
ALTER TABLE imagelinks ADD il_target_id BIGINT UNSIGNED NOT NULL;
UPDATE imagelinks JOIN linktarget ON (lt_namespace, lt_title) = (6, il_to) SET il_target_id = lt_id;
ALTER TABLE imagelinks DROP PRIMARY KEY, DROP il_to, ADD PRIMARY KEY (il_from, il_target_id);
CREATE TABLE existencelinks (exl_from INT UNSIGNED, exl_target_id BIGINT UNSIGNED, PRIMARY KEY (exl_from, exl_target_id))
    SELECT 1 AS exl_from, lt_id AS exl_target_id FROM linktarget WHERE lt_title = 'Only_tested';
ALTER TABLE revision DROP rev_sha1;
ALTER TABLE archive DROP ar_sha1;
CREATE TABLE user_editcount (uec_user INT UNSIGNED, uec_shard TINYINT, uec_count INT, PRIMARY KEY (uec_user, uec_shard));
INSERT INTO user_editcount SELECT user_id, seq, IF(seq, user_editcount - 1, 1) FROM user, seq_0_to_1
    WHERE user_editcount > 1;
UPDATE user SET user_editcount = 0 WHERE user_editcount > 1;
CREATE TABLE filetypes (ft_id SMALLINT UNSIGNED PRIMARY KEY, ft_media_type VARBINARY(255),
    ft_major_mime VARBINARY(255), ft_minor_mime VARBINARY(255));
CREATE TABLE file (file_id BIGINT UNSIGNED PRIMARY KEY, file_name VARBINARY(255), file_latest BIGINT UNSIGNED,
    file_type SMALLINT UNSIGNED, file_deleted SMALLINT UNSIGNED NOT NULL);
CREATE TABLE filerevision (fr_id BIGINT UNSIGNED PRIMARY KEY, fr_file INT UNSIGNED, fr_size BIGINT UNSIGNED DEFAULT 9,
    fr_width INT DEFAULT 9, fr_height INT DEFAULT 9, fr_metadata MEDIUMBLOB, fr_bits INT DEFAULT 8,
    fr_description_id BIGINT UNSIGNED, fr_actor BIGINT UNSIGNED, fr_timestamp BINARY(14), fr_sha1 VARBINARY(32),
    fr_archive_name VARBINARY(255), fr_deleted TINYINT UNSIGNED NOT NULL);
"""


def redacting_views(mariadb, database):
    """`<database>_p`, with views like those of Wikimedia's Wiki Replicas."""
    names = {name for (name,) in mariadb.sql("SHOW TABLES", database)}
    hidden = (
        f"SELECT bt_user FROM {database}.block JOIN {database}.block_target ON bt_id = bl_target "
        "WHERE bl_deleted AND bt_user"
        if "block" in names
        else f"SELECT ipb_user FROM {database}.ipblocks WHERE ipb_deleted AND ipb_user"
    )
    masks = {
        "rev_deleted & 1, NULL": ["rev_len", "rev_sha1"],
        "rev_deleted & 2, NULL": ["rev_comment_id"],
        "rev_deleted & 4, NULL": ["rev_actor"],
        "ar_deleted & 1, NULL": ["ar_len", "ar_sha1"],
        "ar_deleted & 4, 0": ["ar_actor"],
        "log_deleted & 1, NULL": ["log_action", "log_namespace", "log_title", "log_page"],
        "log_deleted & 2, 0": ["log_comment_id"],
        "log_deleted & 4, 0": ["log_actor"],
        "log_deleted, NULL": ["log_params"],
        "ipb_auto, NULL": ["ipb_address", "ipb_range_start"],
        "bt_auto, NULL": ["bt_address", "bt_ip_hex"],
        "TRUE, NULL": ["ar_comment_id", "user_email", "user_password", "user_token", "user_touched"],
    }
    masked = {
        column: f"IF({mask}, {column}) AS {column}" for mask, columns in masks.items() for column in columns
    }
    filters = {
        "logging": "log_type <> 'suppress'",
        "user": f"user_id NOT IN ({hidden})",
        "ipblocks": "NOT ipb_deleted",
        "block": "NOT bl_deleted",
        "block_target": f"bt_id NOT IN (SELECT bl_target FROM {database}.block WHERE bl_deleted)",
        "revision_comment_temp": f"revcomment_rev IN (SELECT rev_id FROM {database}.revision WHERE rev_deleted & 2 = 0)",
    }
    statements = [f"CREATE OR REPLACE DATABASE {database}_p"]
    for name in names:
        columns = (row[0] for row in mariadb.sql(f"SHOW COLUMNS FROM `{name}`", database))
        statements.append(
            f"CREATE VIEW {database}_p.`{name}` AS SELECT {', '.join(masked.get(each, each) for each in columns)} "
            f"FROM {database}.`{name}` WHERE {filters.get(name, 'TRUE')}"
        )
    mariadb.sql(";".join(statements))
    return f"{database}_p"
