import random
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from dumps_assets.history import steps
from dumps_assets_tests.history import sketch
from dumps_assets_tests.history.forward_model import ACTIONS, Model

STEP = st.tuples(st.sampled_from(ACTIONS), st.integers(0, 4), st.integers(0, 4))
DISTINCT = {
    "distinct_user_id": "event_user_id",
    "distinct_user_text": "event_user_text_historical",
    "distinct_page_id": "page_id",
    "distinct_page_title": "page_title_historical",
    "distinct_page_namespace": "page_namespace_historical",
}


def played(script, logs_ids):
    model = Model(logs_ids)
    for step in script:
        model.play(*step)
    return model


def assert_recovered(model, history):
    who = "event_user_text_historical", "event_user_groups_historical", "event_user_blocks_historical"
    assert [
        (row["page_namespace_historical"], row["page_title_historical"], *(row[name] for name in who))
        for _, row in sorted(history.revisions.items())
    ] == [(*sketch.split(title), *author) for _, _, _, title, *author in model.edits]
    rows = [("user", row) for row in history.users if not row["inferred_from"]] + [
        ("page", row) for row in history.pages
    ]
    assert Counter(
        (entity, row[f"{entity}_id"], row["caused_by_event_type"], row["start_timestamp"])
        for entity, row in rows
    ) == Counter((*event, sketch.written(sketch.second(at))) for *event, at in model.events)
    assert history.errors("user_history_errors") == history.errors("page_history_errors") == []
    assert history.built.counts.total("broken_user_states", "broken_page_states") == 0
    for group, metrics in history.built.counts.metrics.items():
        events = [row for row in history.events if f"{row['event_entity']}/{row['event_type']}" == group]
        for metric, column in DISTINCT.items() if events else ():
            assert metrics[metric] == len({row[column] for row in events} - {None})


@settings(max_examples=15)
@given(st.lists(STEP, min_size=25, max_size=90))
def test_a_random_history_comes_back(script):
    models = [played(script, logs_ids) for logs_ids in (True, False)]
    with tempfile.TemporaryDirectory() as folder:
        histories = sketch.build([model.snapshot() for model in models], Path(folder))
        for model, history in zip(models, histories, strict=True):
            assert_recovered(model, history)


def many_models(count):
    dice = random.Random(1)
    scripts = [
        [(dice.choice(ACTIONS), dice.randrange(5), dice.randrange(5)) for _ in range(dice.randrange(150))]
        for _ in range(count)
    ]
    return [played(script, number % 3 > 0) for number, script in enumerate(scripts)]


def test_many_seeded_histories_come_back(tmp_path):
    models = many_models(120)
    for model, history in zip(
        models, sketch.build([model.snapshot() for model in models], tmp_path), strict=True
    ):
        assert_recovered(model, history)


def test_the_rows_are_the_same_when_every_name_and_title_is_walked(tmp_path, monkeypatch):
    wikis = [model.snapshot() for model in many_models(12)]
    wikis[0].user(70, "Quiet", 1)
    wikis[0].page(70, "Quiet", 1)
    wikis[1].user(70, "Quiet", 1)
    wikis[1].signup(2, "Quiet")
    wikis[1].page(70, "Quiet", 1)
    wikis[1].create(1, "Quiet", 70)
    split = sketch.build(wikis, tmp_path / "split")
    text = steps.Script.text.fget
    assert "& 67108863" in text(steps.Script("macros"))
    monkeypatch.setattr(
        steps.Script, "text", property(lambda script: text(script).replace("& 67108863", "& 0"))
    )
    for one, other in zip(split, sketch.build(wikis, tmp_path / "together"), strict=True):
        for output in "users", "pages", "events":
            assert sorted(map(repr, getattr(one, output))) == sorted(map(repr, getattr(other, output)))
