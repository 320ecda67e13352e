"""`doctor`: finds what would stop a run, and changes nothing."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from dumps_assets.cli.choices import chosen_snapshot, chosen_wikis
from dumps_assets.cli.status import missing_wikis
from dumps_assets.cli.terminal import Terminal
from dumps_assets.datasets.status import status_lines, wiki_statuses
from dumps_assets.datasets.task import Scope
from dumps_assets.errors import Fault
from dumps_assets.lake.roster import taken_months
from dumps_assets.namespaces.mapping import namespace_rows
from dumps_assets.operations.diagnosis import Diagnose, DiagnoseDump, Diagnosis
from dumps_assets.operations.overview import missing_months, still_public
from dumps_assets.privacy.sharing import sharing
from dumps_assets.project import load_settings, scope_of
from dumps_assets.settings.model import Settings
from dumps_assets.settings.wiki import Wiki
from dumps_assets.sources.doubts import other_wiki
from dumps_assets.sources.site_api import SiteApi
from dumps_assets.tables.catalog import table_names
from dumps_assets.tables.from_files.fetching import cache_of, server_of
from dumps_assets.tables.own import own_tables
from dumps_assets.tables.plan import ReadRequest
from dumps_assets.tables.policy import TablePolicy
from dumps_assets.wikibase import doctor as rdf_doctor
from dumps_assets.work.pieces import Piece
from dumps_assets.work.pool import local_runner


def run(arguments: Namespace) -> int:
    settings = load_settings(arguments.config)
    snapshot = chosen_snapshot(settings, arguments.snapshot)
    wikis = chosen_wikis(settings, arguments.wiki)
    settings.lake.prepare()
    terminal, scope = Terminal(arguments), scope_of(settings, snapshot)
    found = _databases(scope, wikis, terminal)
    with closing(SiteApi(settings)) as api:
        for wiki in wikis:
            if not wiki.dump_files:
                _api(api, wiki, snapshot, found[wiki.name])
    for name, lines in rdf_doctor.problems(settings, snapshot).items():
        if name in found and not found[name].errors:
            found[name].errors += lines

    errors = [*_storage(settings), *(line for each in found.values() for line in each.errors)]
    if settings.engine == "spark":
        from dumps_assets.spark.doctor import problems

        errors += (on_spark := problems(settings))
        if not on_spark and not arguments.quiet:
            print("ok: Spark: the executors that are up see the lake, and run this code")
    warnings = [line for each in found.values() for line in (*each.of_server, *each.warnings)]
    warnings = list(dict.fromkeys([*warnings, *_lake(scope, wikis), *_passwords(snapshot, wikis)]))
    if not arguments.quiet:
        for wiki in wikis:
            if not (each := found[wiki.name]).errors and each.source:
                print(f"ok: {wiki.name}: {each.tables} tables {each.source}; {wiki.visibility}")
    for line in warnings:
        print(f"warning: {line}")
    for line in errors:
        print(f"error: {line}")
    if not arguments.quiet:
        print(f"wikis: {len(wikis)}, errors: {len(errors)}, warnings: {len(warnings)}")
    return 1 if errors else 0


def _databases(scope: Scope, wikis: list[Wiki], terminal: Terminal) -> dict[str, Diagnosis]:
    settings, snapshot = scope.settings, scope.snapshot
    shared = sharing(settings, snapshot)
    pieces: list[Piece[Diagnosis]] = [
        Diagnose(
            ReadRequest(
                TablePolicy(
                    wiki,
                    snapshot,
                    private,
                    shared=frozenset(shared.get(wiki.name, ())),
                    own=own_tables(settings),
                ),
                replace(scope, private=private).wiki_month(wiki),
                frozenset([*table_names(private), *settings.tables]),
                settings.pieces,
                refresh=False,
                allow_late=True,
            )
        )
        for wiki in wikis
        if not wiki.dump_files
        for private in ((False, True) if settings.private_snapshots or wiki.private_database else (False,))
    ]
    pieces += [
        DiagnoseDump(TablePolicy(wiki, snapshot), server_of(settings, wiki), cache_of(settings, wiki))
        for wiki in wikis
        if wiki.dump_files
    ]
    found = {wiki.name: Diagnosis() for wiki in wikis}
    with (
        local_runner(settings, terminal, tries=1) as runner,
        runner.progress("doctor") as progress,
    ):
        for piece, outcome in runner.run(pieces, progress):
            result = outcome.value or Diagnosis([f"{piece.family}: {outcome.error}"])
            total = found[piece.family]
            total.errors += [line for line in result.errors if line not in total.errors]
            total.warnings += result.warnings
            total.of_server += result.of_server
            total.source = result.source
            total.tables = max(total.tables, result.tables)
    return found


def _api(api: SiteApi, wiki: Wiki, snapshot: str, found: Diagnosis) -> None:
    try:
        doubt = api.doubt(wiki, snapshot) if wiki.visibility == "public" else None
        siteinfo = api.siteinfo(wiki, snapshot)
        namespace_rows(wiki, siteinfo)
        # A doubt may only follow from an error above, such as a wrong table prefix.
        if doubt and not found.errors:
            raise Fault(doubt)
        if doubt := doubt or other_wiki(wiki, snapshot, siteinfo):
            found.warnings.append(f"{wiki.name}: {doubt}")
    except Fault as fault:
        found.errors.append(f"{wiki.name}: api: {fault}")


def _storage(settings: Settings) -> Iterator[str]:
    lake = settings.lake
    for name, root in (("lake", lake.public), ("dumps", lake.dumps), ("private_lake", lake.private)):
        existing = next(path for path in (root, *root.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            yield f"paths.{name}: cannot write to {existing}; change its owner, or the setting"


def _lake(scope: Scope, wikis: list[Wiki]) -> Iterator[str]:
    """What is due and missing, and what of the newest month has failed, is held or is damaged."""
    if taken := taken_months(scope.settings.lake):
        newest = replace(scope, snapshot=taken[-1].snapshot)
        unrun = []
        for wiki in wikis:
            found = wiki_statuses(newest, wiki)
            unrun += [wiki.name] if all(each.state == "missing" for each in found) else []
            stopped = (each for each in found if each.state in ("failed", "held"))
            yield from (f"{newest.snapshot}: {line}" for line in status_lines(stopped))
        yield from missing_wikis(newest, unrun)
    yield from missing_months(scope)
    yield from still_public(scope)


def _passwords(snapshot: str, wikis: list[Wiki]) -> Iterator[str]:
    for wiki in (each for each in wikis if not each.dump_files):
        source = wiki.source(snapshot)
        file = source.password_file
        if source.address.engine == "mysql" and file and file.exists() and file.stat().st_mode & 0o004:
            yield f"every user of this machine can read {file}; run `chmod o-r` on it"
