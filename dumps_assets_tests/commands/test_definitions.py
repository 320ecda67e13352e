"""What another Dagster project meets: names, inputs, freshness, lineage and alerts."""

from datetime import timedelta

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest

from dumps_assets.datasets.life_cycle import materialize
from dumps_assets.definitions import DumpsAssets
from dumps_assets.definitions.partitions import partition_key
from dumps_assets.errors import UsageError
from dumps_assets_tests.commands.sample import Sample
from dumps_assets_tests.support.inboxes import chat_server
from dumps_assets_tests.support.project import NOVEMBER, OCTOBER, Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """October of a public and an internal wiki, in two groups."""
    project = Sample(tmp_path_factory.mktemp("definitions"), {"simplewiki": "1", "jawiki": "2"})
    project.config["wikis"]["jawiki"]["visibility"] = "internal"
    assert project.snapshot(OCTOBER) == {}
    materialize(project.task(OCTOBER), ["xml/logging"])
    return project


def empty_farm(folder, **config):
    return DumpsAssets(Project(folder, "sqlite:///none", {"wiki": "1"}, **config).write())


def loaded(project, asset, kind=pd.DataFrame, month=OCTOBER, **metadata):
    """What a downstream asset gets: of one month or, with None, of all."""
    farm, got = DumpsAssets(project.write(), key_prefix="wikis"), []

    @dg.asset(
        ins={"given": dg.AssetIn(farm.key(asset), metadata=metadata)}, partitions_def=month and farm.months
    )
    def theirs(given: kind) -> None:
        got.append(given)

    job = dg.Definitions.merge(
        farm.definitions(), dg.Definitions([theirs])
    ).resolve_implicit_global_asset_job_def()
    job.execute_in_process(asset_selection=[theirs.key], partition_key=month)
    return got[0]


def test_an_input_is_a_frame_a_table_or_files(project):
    pages = {wiki: len(project.rows("page", OCTOBER, wiki)) for wiki in project.wikis}
    assert loaded(project, "tables/page").groupby("wiki_db").size().to_dict() == pages
    public = loaded(
        project,
        "tables/page",
        pa.Table,
        None,
        columns=["wiki_db"],
        public_only=True,
        allow_missing_partitions=True,
    )
    assert public.to_pydict() == {"wiki_db": ["simplewiki"] * pages["simplewiki"]}
    none = loaded(project, "tables/page", month=NOVEMBER, columns=["page_id"], allow_missing_partitions=True)
    assert (list(none.columns), len(none)) == (["page_id"], 0)
    [file] = project.partition("xml/logging", OCTOBER, "jawiki").folder.glob("*logging.xml.gz")
    assert loaded(project, "xml/logging", list[str], wikis=["jawiki"]) == [str(file)]


@pytest.mark.parametrize(
    ("asset", "options", "cause"),
    [
        ("tables/page", {"month": None}, rf"{NOVEMBER}\|1 is not whole: simplewiki:page missing"),
        ("tables/page", {"publc_only": True}, "did you mean public_only"),
        ("tables/page", {"kind": dict}, "pandas.DataFrame or pyarrow.Table"),
        ("snapshot_complete", {}, "name it under `deps`"),
        ("month_totals", {}, "name it under `deps`"),
        ("farm_status", {}, "name it under `deps`"),
        ("xml/logging", {"kind": list[str], "columns": ["id"]}, "leave out columns"),
    ],
)
def test_an_input_that_cannot_be_given_names_the_cause(project, asset, options, cause):
    with pytest.raises(dg.Failure, match=cause):
        loaded(project, asset, **options)


def test_no_path_of_a_damaged_dump_is_given(project):
    [file] = project.partition("xml/logging", OCTOBER, "jawiki").folder.glob("*logging.xml.gz")
    whole = file.read_bytes()
    file.write_bytes(whole[:-1])
    try:
        with pytest.raises(dg.Failure, match="jawiki:xml/logging failed"):
            loaded(project, "xml/logging", list[str])
    finally:
        file.write_bytes(whole)


def test_the_farms_check_runs_alone_and_passes_no_empty_lake(project, tmp_path):
    def executed(farm, selection):
        job = dg.define_asset_job("look", selection(farm.key("farm_status")))
        result = (
            dg.Definitions.merge(farm.definitions(), dg.Definitions(jobs=[job]))
            .resolve_job_def("look")
            .execute_in_process()
        )
        return len(result.get_asset_materialization_events()), [
            each.passed for each in result.get_asset_check_evaluations()
        ]

    assert executed(empty_farm(tmp_path), dg.AssetSelection.assets) == (1, [])
    assert executed(DumpsAssets(project.write()), dg.AssetSelection.checks_for_assets) == (0, [True])


def test_lineage_has_what_each_dataset_was_made_from_and_specs_say_where_files_are(project):
    graph = DumpsAssets(project.write()).definitions().resolve_asset_graph()
    registry, made = project.task(OCTOBER).scope.registry, {}
    for name in (each.name for each in registry.datasets()):
        if manifest := project.partition(name, OCTOBER, "simplewiki").manifest():
            made[name] = set(manifest.inputs)
    assert {"tables/revision", "tables/logging"} <= made["tables/comment"]
    for name, inputs in made.items():
        parents = {key.to_user_string() for key in graph.get(dg.AssetKey.from_user_string(name)).parent_keys}
        # `revision` and `archive` are published together, but neither is made from the other.
        assert parents == {each for each in inputs if name not in made[each]}, name
    for asset, label, wiki in (
        ("tables/page", "public files", "simplewiki"),
        ("xml/logging", "internal files", "jawiki"),
        ("private/tables/page", "private files", "jawiki"),
        ("revision_mismatches", "private files", "simplewiki"),
    ):
        pattern = graph.get(dg.AssetKey.from_user_string(asset)).metadata[label].path
        folder = project.partition(asset.removeprefix("private/"), OCTOBER, wiki, "private/" in asset).folder
        assert pattern.replace("<wiki>", wiki).replace("<month>", OCTOBER).replace(
            "<date>", "20261101"
        ) == str(folder)


def test_two_farms_merge_with_a_project_that_has_the_same_names(tmp_path):
    mail = {"to": "ops@wikis.example"}
    first = empty_farm(tmp_path / "a", mail=mail)
    second = empty_farm(tmp_path / "b", mail=mail, dagster={"key_prefix": "b"})

    @dg.asset(group_name="tables")
    def theirs():
        pass

    own = dg.Definitions([theirs], resources={"engine": 1, "pyspark": 2}, executor=dg.multiprocess_executor)
    merged = dg.Definitions.merge(first.definitions(), second.definitions(), own)
    dg.Definitions.validate_loadable(merged)
    plain, prefixed = (
        merged.resolve_job_def(name).asset_layer.executable_asset_keys
        for name in ("monthly_snapshot", "b_monthly_snapshot")
    )
    assert {key.with_prefix("b") for key in plain} == prefixed and second.key("tables/page") in prefixed
    with pytest.raises(UsageError, match="did you mean tables/page"):
        first.key("tables/pages")
    with pytest.raises(UsageError, match="key_prefix: write letters"):
        DumpsAssets(tmp_path / "a" / "dumps.toml", key_prefix="my wikis")


def test_freshness_follows_the_schedules_and_each_says_why_it_is_off(tmp_path):
    def overdue(definitions, asset):
        policy = definitions.resolve_asset_graph().get(dg.AssetKey.from_user_string(asset)).freshness_policy
        return policy and policy.fail_window.to_timedelta() / timedelta(days=1)

    running = empty_farm(tmp_path, schedules={"reconciliation": ""}, dagster={"grace_days": 3}).definitions()
    assets = (
        "tables/page",
        "recent_revision_mismatches",
        "revision_mismatches",
        "rdf/all",
        "private/tables/page",
    )
    assert [overdue(running, each) for each in assets] == [34, 2, None, None, None]
    for job, cause in (
        ("full_reconciliation", 'schedules.reconciliation is ""'),
        ("monthly_rdf", "[wikibase]"),
    ):
        assert cause in running.resolve_job_def(job).description
    assert all(
        each.job.description in each.description and "off" not in each.description
        for each in running.schedules
    )
    ended = empty_farm(tmp_path, last_snapshot=NOVEMBER).definitions()
    assert overdue(ended, "tables/page") is None
    assert all("starts off, as `last_snapshot`" in each.description for each in ended.schedules)


def test_alerts_are_about_the_farms_own_steps_only(project, monkeypatch):
    monkeypatch.setitem(project.config, "webhook", {"url_file": "chat.url"})
    farm = DumpsAssets(project.write())

    @dg.asset(deps=[farm.key("tables/page")], partitions_def=farm.partitions)
    def theirs():
        raise ValueError("their own fault")

    merged = dg.Definitions.merge(farm.definitions(), dg.Definitions([theirs]))
    with chat_server() as chat, dg.DagsterInstance.ephemeral() as instance:
        (project.folder / "chat.url").write_text(chat.url)
        options = {"instance": instance, "raise_on_error": False}
        for result in (
            merged.resolve_implicit_global_asset_job_def().execute_in_process(
                partition_key=partition_key(OCTOBER, "1"),
                asset_selection=[farm.key("tables/page"), theirs.key],
                **options,
            ),
            merged.resolve_job_def("accept_hold").execute_in_process({"wiki": "jawiki"}, **options),
        ):
            run = instance.get_run_by_id(result.run_id)
            context = dg.build_run_status_sensor_context(
                "mail_on_failure", result.get_run_failure_event(), instance, run
            )
            merged.resolve_sensor_def("mail_on_failure")(context)
    [message] = chat.received
    assert "accept_hold: the run failed" in message["text"] and "`snapshot` is a month" in message["text"]
