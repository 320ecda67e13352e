"""The fixture farm: five invented wikis that MediaWiki wrote, in two months."""

import gzip

from dumps_assets_tests.support.project import FARM, NOVEMBER, OCTOBER, Project

GROUPS = {"enwiki": "1", "dewiki": "2", "jawiki": "3", "simplewiki": "3", "arwiki": "2"}
ON_MARIADB = ("enwiki", "dewiki", "jawiki", "arwiki")


def load_farm(mariadb):
    """Databases named like `2026-10_enwiki`. Tests share them, so they change only copies."""
    for month in (OCTOBER, NOVEMBER):
        for wiki in ON_MARIADB:
            mariadb.load(f"{month}_{wiki}", FARM / month / f"{wiki}.sql.gz")


def farm_project(mariadb, folder, **config):
    """A project of all five wikis, on the databases of `load_farm`."""
    overrides = {
        "jawiki": {"table_prefix": "mw_"},
        "simplewiki": {"database": "sqlite:///{snapshot}.sqlite"},
    }
    defaults = {"api": str(FARM / "siteinfo" / "{wiki}.json"), **config.pop("defaults", {})}
    project = Project(
        folder, mariadb.url("{snapshot}_{wiki}"), GROUPS, defaults=defaults, overrides=overrides, **config
    )
    for month in (OCTOBER, NOVEMBER):
        packed = (FARM / month / "simplewiki.sqlite.gz").read_bytes()
        (project.folder / f"{month}.sqlite").write_bytes(gzip.decompress(packed))
    return project
