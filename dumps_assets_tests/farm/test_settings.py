import pytest

from dumps_assets.errors import UsageError
from dumps_assets.project import load_settings

DEFAULTS = '[defaults]\ndatabase = "mysql://reader@db.example:3307/{wiki}"\napi = "{wiki}.json"\n'
VALID = (
    'first_snapshot = "2026-10"\n{top}\n'
    + DEFAULTS.replace("{wiki}", "{{wiki}}")
    + 'visibility = "public"\n{rest}\n'
)


def load(folder, text):
    (folder / "wikis.csv").write_text("enwiki,1\njawiki,2\n")
    (folder / "dumps.toml").write_text(text)
    return load_settings(folder / "dumps.toml")


def test_overrides_templates_and_relative_paths(tmp_path):
    rest = (
        '[wikis.jawiki]\ndatabase = "sqlite:///wikis/{snapshot}/{wiki}.sqlite"\n[paths]\nprivate_lake = "own"'
    )
    settings = load(tmp_path, VALID.format(top="", rest=rest))
    address = settings.wiki("enwiki").source("2026-10").address
    assert (address.user, address.server, address.database) == ("reader", "db.example:3307", "enwiki")
    assert (
        settings.wiki("jawiki").source("2026-10").address.database
        == f"{tmp_path}/wikis/2026-10/jawiki.sqlite"
    )
    assert settings.lake.temp == tmp_path / "own" / "_work"


@pytest.mark.parametrize(
    ("top", "rest", "message"),
    [
        ("wokers = 2", "", "unknown key wokers; did you mean workers?"),
        ("tls = true", "", "unknown key tls; it belongs under [defaults]"),
        ("workers = 0", "", "workers: Input should be greater than or equal to 1"),
        ("workers = ", "", "is not TOML"),
        ("", "metrics = true", "unknown key defaults.metrics; it belongs at the top of the file"),
        ("", "table_prefx = 'a'", "unknown key defaults.table_prefx; did you mean table_prefix?"),
        (
            "",
            "[wikis.jawiki]\nvisibility = 'open'",
            "wikis.jawiki.visibility: Input should be 'public' or 'internal'",
        ),
        ("", "[wikis.jawki]", "[wikis.jawki] is not in the wiki list; did you mean jawiki?"),
        (
            "",
            "[wikis.jawiki.checks.revision]\nmax_fal = 1",
            "wikis.jawiki.checks.revision.max_fal; did you mean max_fall?",
        ),
        ("", "[defaults.checks.revisions]", "there is no table revisions; did you mean revision?"),
        ("", "[pieces]\ntrys = 2", "unknown key pieces.trys; did you mean tries?"),
        ("", "[wikis.jawiki]\ndatabase = 'mysql://me:hun/te#r2@db/w'", "take the password out of the URL"),
        ("", "[wikis.jawiki]\ndatabase = 'postgres://me@db/w'", "write mysql://user@host:port/database"),
        ("", "add_log_types = ['suppress']", "the suppression log is never published"),
        ("", "table_prefix = 'a`; DROP'", "defaults.table_prefix"),
        ("", "shared_tables = ['user']", "shared_tables and shared_database"),
        ("", "shared_database = 'a'\nshared_tables = ['users']", "did you mean user?"),
        ("", "[paths]\ntemp = 'lake/tmp'", "paths.temp lies in paths.lake"),
        ("", "[paths]\ndumps = '.'", "paths."),
    ],
)
def test_a_bad_setting_is_named(tmp_path, top, rest, message):
    with pytest.raises(UsageError) as caught:
        load(tmp_path, VALID.format(top=top, rest=rest))
    assert message in str(caught.value)
    assert "hun" not in str(caught.value).replace(str(tmp_path), "")


def test_visibility_has_no_default(tmp_path):
    with pytest.raises(UsageError, match=r"defaults\.visibility is not set"):
        load(tmp_path, 'first_snapshot = "2026-10"\n' + DEFAULTS)
