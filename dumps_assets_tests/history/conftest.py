import inspect

import pytest

from dumps_assets_tests.history import sketch


def story(function):
    """Make a test of a generator that writes a wiki, yields, and then examines the wiki's history."""

    def test(stories):
        running, history = stories[function]
        with pytest.raises(StopIteration):
            running.send(history)

    test.story = function
    return test


@pytest.fixture(scope="module")
def stories(request, tmp_path_factory):
    """The module's stories are built in one run, which also shows that wikis in a run stay apart."""
    functions = [test.story for _, test in inspect.getmembers(request.module) if hasattr(test, "story")]
    wikis = [sketch.Sketch() for _ in functions]
    running = [function(wiki) for function, wiki in zip(functions, wikis, strict=True)]
    for each in running:
        next(each)
    histories = sketch.build(wikis, tmp_path_factory.mktemp("stories"))
    return dict(zip(functions, zip(running, histories, strict=True), strict=True))
