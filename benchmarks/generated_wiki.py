"""A MediaWiki 1.43 database of any size, generated inside MariaDB from a seed."""

from dumps_assets_tests.support.mariadb import MariaDB
from dumps_assets_tests.support.project import FARM, OCTOBER

SEED = 20261101
LARGE_TABLES = ("revision", "pagelinks", "comment", "page", "logging")
# Building the other indexes would take most of the time, and no contestant uses them.
_KEPT_INDEXES = {"PRIMARY", "rev_timestamp", "log_times", "ar_revid_uniq"}


def _chance(salt: int) -> str:
    """A number from 0 to 1 that depends on the row, the salt and the seed."""
    return f"(CRC32(CONCAT(seq * {SEED + 2 * salt + 1} % 1000000007, '{salt}')) / 4294967296e0)"


def _words(salt: int, longest: int) -> str:
    return f"SUBSTR(@words, 1 + {_chance(salt)} * 9000, 4 + POW({_chance(salt + 1)}, 3) * {longest})"


def _inserts(rows: int) -> dict[str, str]:
    time = f"DATE_FORMAT(FROM_UNIXTIME(1100000000 + seq * 620000000 / {rows}), '%Y%m%d%H%i%s')"
    actor = f"1 + FLOOR(POW({_chance(1)}, 6) * {rows // 20})"
    page = f"1 + FLOOR(POW({_chance(2)}, 3) * {rows})"
    comment = f"IF({_chance(3)} < 0.25, 1 + FLOOR({_chance(4)} * 50), seq)"
    hidden = f"IF({_chance(5)} < 0.005, ELT(1 + seq % 5, 1, 2, 4, 7, 15), 0)"
    edit = (
        f"seq, {page}, {comment}, {actor}, {time}, {_chance(6)} < 0.2, {hidden}, "
        f"POW({_chance(7)}, 4) * 200000, seq - LEAST(seq, 1 + seq % 9973), LEFT(SHA1(seq), 31)"
    )
    fields = "{0}_comment_id, {0}_actor, {0}_timestamp, {0}_minor_edit, {0}_deleted, {0}_len, {0}_parent_id, {0}_sha1"
    some = f"FROM seq_1_to_{rows}"
    return {
        # Of the ids, 4% are archived and 1% were never used.
        "revision": f"INSERT INTO revision (rev_id, rev_page, {fields.format('rev')}) "
        f"SELECT {edit} FROM seq_1_to_{rows * 106 // 100} WHERE {_chance(8)} >= 0.05;"
        f"INSERT INTO archive (ar_rev_id, ar_page_id, {fields.format('ar')}, ar_title) "
        f"SELECT {edit}, {_words(9, 40)} FROM seq_1_to_{rows * 106 // 100} WHERE {_chance(8)} < 0.04",
        "pagelinks": "INSERT INTO pagelinks (pl_from, pl_target_id, pl_from_namespace) "
        f"SELECT FLOOR(POW(seq / {rows}, 2) * {rows // 10}) + 1, 1 + FLOOR(POW({_chance(2)}, 2) * 200) "
        f"+ seq % 100000 * 200, seq DIV 5000 % 4 {some}",
        "comment": f"INSERT INTO comment SELECT seq, 0, {_words(1, 250)}, NULL {some}",
        "page": "INSERT INTO page (page_id, page_namespace, page_title, page_is_redirect, page_is_new, "
        "page_random, page_touched, page_links_updated, page_latest, page_len, page_content_model) "
        f"SELECT seq, FLOOR(POW({_chance(1)}, 3) * 15), {_words(2, 60)}, {_chance(4)} < 0.3, {_chance(5)} < 0.2, "
        f"ROUND({_chance(6)}, 12), {time}, {time}, {page}, POW({_chance(7)}, 4) * 200000, 'wikitext' {some}",
        "logging": "INSERT INTO logging (log_id, log_type, log_action, log_timestamp, log_actor, log_namespace, "
        "log_title, log_page, log_comment_id, log_params, log_deleted) "
        f"SELECT seq, IF({_chance(9)} < 0.01, 'suppress', ELT(1 + seq % 4, 'create', 'move', 'patrol', 'delete')), "
        f"ELT(1 + seq % 4, 'create', 'move', 'patrol', 'delete'), {time}, {actor}, seq % 3, {_words(6, 60)}, "
        f"{page}, {comment}, IF(seq % 4 = 1, CONCAT('a:1:{{s:9:\"4::target\";s:20:\"', {_words(10, 60)}, '\";}}'), "
        f"'a:0:{{}}'), {hidden} {some}",
    }


def generate(mariadb: MariaDB, database: str, rows: int, tables: tuple[str, ...] = LARGE_TABLES) -> None:
    """A fixture wiki in which each of `tables` has about `rows` generated rows instead of its own."""
    mariadb.load(database, FARM / OCTOBER / "arwiki.sql.gz")
    words = (
        "SET group_concat_max_len = 20000; SELECT GROUP_CONCAT(ELT(1 + CRC32(seq) % 9, 'the', 'of', 'Revert', "
        "'page', 'link', 'edits', 'by', 'fix', LOWER(CONV(CRC32(-seq), 10, 36))) SEPARATOR '_') "
        "INTO @words FROM seq_1_to_2500; SET @words = CAST(@words AS BINARY)"
    )
    for table in tables:
        for name in (table, "archive") if table == "revision" else (table,):
            indexes = {row[2] for row in mariadb.sql(f"SHOW INDEX FROM {name}", database)} - _KEPT_INDEXES
            drops = "".join(f"; DROP INDEX {index} ON {name}" for index in indexes)
            mariadb.sql(f"TRUNCATE {name}{drops}", database)
        mariadb.sql(f"{words}; {_inserts(rows)[table]}; ANALYZE TABLE {table}", database)
