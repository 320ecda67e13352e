"""The webhook for chat, whose address is a secret."""

import logging
import traceback

import pytest

from dumps_assets.errors import Fault, UsageError
from dumps_assets.operations.alerts import alert, alert_again
from dumps_assets_tests.support.api import self_signed
from dumps_assets_tests.support.inboxes import TOKEN, chat_server, mail_server
from dumps_assets_tests.support.mariadb import free_port
from dumps_assets_tests.support.project import Project, file_bytes


@pytest.fixture
def project(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    yield Project(tmp_path, "sqlite:///none", {"wiki": "1"}, webhook={"url_file": "chat.url"})
    assert TOKEN not in "".join(each.getMessage() for each in caplog.get_records("call"))
    assert not any(TOKEN.encode() in each for each in file_bytes(tmp_path / "private").values())


def refusal(action, *arguments):
    """Dagster records an error with all that it was chained to, suppressed or not."""
    with pytest.raises(Fault) as caught:
        action(*arguments)
    error = caught.value
    while error:
        assert TOKEN not in "".join(traceback.format_exception_only(error))
        error = error.__cause__ or error.__context__
    return str(caught.value)


@pytest.mark.parametrize(("status", "cause"), [(500, "500 Internal Server Error"), (302, "302 Found")])
def test_a_refused_post_waits_arrives_once_and_keeps_no_mail_back(project, status, cause):
    with chat_server() as chat, mail_server() as (port, mails):
        (project.folder / "chat.url").write_text(chat.url + "\n")
        project.config["mail"] = {"to": "ops@wikis.example", "host": "127.0.0.1", "port": port}
        chat.status = status
        assert f"it answered {cause}" in refusal(alert, project.settings, "news", "größer")
        assert cause in refusal(alert_again, project.settings)
        chat.status = 200
        for _ in range(2):
            alert_again(project.settings)
    assert chat.received == [{"text": "[dumps-assets] news\ngrößer"}]
    assert [each["Subject"] for each in mails] == ["[dumps-assets] news"]


def test_quoted_text_calls_no_one_and_makes_no_link(project):
    with chat_server() as chat:
        (project.folder / "chat.url").write_text(chat.url)
        alert(project.settings, "news", "<!channel> @here [a](b) from ops@wikis.example")
    [message] = chat.received
    assert (
        message["text"]
        .replace("\N{ZERO WIDTH SPACE}", "|")
        .endswith("<|!channel> @|here [a]|(b) from ops@wikis.example")
    )


def test_https_is_verified_and_a_long_text_is_cut(project, monkeypatch):
    project.config["webhook"] |= {"field": "content", "max_characters": 300}
    project.config["mail"] = {"to": "ops@wikis.example", "host": "127.0.0.1", "port": free_port()}
    with chat_server(certificate := self_signed(project.folder)) as chat:
        (project.folder / "chat.url").write_text(chat.url)
        assert "certificate is not trusted" in refusal(alert, project.settings, "long", "x" * 1000)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "webhook" not in refusal(alert_again, project.settings)  # only the mail server is down
    [message] = chat.received
    assert len(message["content"]) == 300 and message["content"].endswith("farm_status.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read url_file: No such file"),
        ("", "must hold one http or https address"),
        (f"127.0.0.1/{TOKEN}", "must hold one http or https address"),
        (f"http://127.0.0.1:{{port}}/{TOKEN} # ours", "must hold one http or https address"),
        (f"http://127.0.0.1:{TOKEN}/", "not valid HTTP"),
        (f"http://127.0.0.1:{{port}}/{TOKEN}", "Connection refused"),
    ],
)
def test_a_wrong_address_is_explained_and_not_quoted(project, content, cause):
    if content is not None:
        (project.folder / "chat.url").write_text(content.format(port=free_port()))
    assert cause in refusal(alert, project.settings, "news", "")


@pytest.mark.parametrize("key", ["url", "url_file"])
def test_an_address_in_the_settings_is_refused_and_not_quoted(tmp_path, key):
    project = Project(tmp_path, "sqlite:///none", {"wiki": "1"}, webhook={key: f"https://127.0.0.1/{TOKEN}"})
    with pytest.raises(UsageError, match="url_file") as caught:
        _ = project.settings
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
