"""Logins, TLS, proxies and replicas, as MariaDB and MySQL have them."""

import ssl
from dataclasses import replace

import pytest

from dumps_assets.errors import Fault, Transient, UsageError
from dumps_assets.sources import mysql
from dumps_assets.sources.database import connect
from dumps_assets.sources.server_facts import server_warnings
from dumps_assets_tests.support.mariadb import PASSWORD, MariaDB, on_both_servers
from dumps_assets_tests.support.project import OCTOBER, Project
from dumps_assets_tests.support.proxy import Proxy

on_mysql = pytest.mark.parametrize("server", ["mysql"], indirect=True)


def cipher(source):
    with connect(source) as session:
        return session.rows("SHOW SESSION STATUS LIKE 'Ssl_cipher'")[0][1]


def refusal(source):
    with pytest.raises(Fault) as caught:
        cipher(source)
    assert not isinstance(caught.value, Transient)
    assert PASSWORD not in str(caught.value)
    return str(caught.value)


@on_mysql
def test_tls_modes_with_mysqls_own_certificate(server, make_source, monkeypatch):
    default_context = ssl.create_default_context

    def strict(**options):
        """As from Python 3.13."""
        context = default_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    authority, stranger = server.data / "ca.pem", server.data / "client-cert.pem"
    assert not cipher(make_source())
    assert cipher(make_source(tls="required"))
    assert cipher(make_source(tls="verify-ca", tls_ca=authority))
    for settings in (
        {"tls": True},
        {"tls": True, "tls_ca": authority},  # the certificate names no host
        {"tls": "verify-ca", "tls_ca": stranger},
        {"tls": "required", "tls_ca": stranger},
    ):
        assert "certificate verify failed" in refusal(make_source(**settings)), settings


def test_required_tls_never_falls_back_to_plain_text(make_source):
    assert "SSL is required" in refusal(make_source(tls="required"))


@on_mysql
def test_accounts_that_need_tls_or_a_certificate(server, make_source, tmp_path):
    server.account("secure", "SELECT ON *.*")
    server.sql("ALTER USER secure REQUIRE SSL")
    account = {"database": server.url("plain", "secure")}
    told = refusal(make_source(**account))
    assert "needs TLS" in told
    assert "password" not in told
    (tmp_path / "wrong.pass").write_text("wrong")
    assert "password_file" in refusal(make_source(**account, password_file="wrong.pass"))

    server.sql("ALTER USER secure REQUIRE X509")
    account |= {"tls": "required"}
    assert "tls_cert" in refusal(make_source(**account))
    account |= {"tls_cert": server.data / "client-cert.pem"}
    assert "cannot use tls_cert" in refusal(make_source(**account))
    assert cipher(make_source(**account, tls_key=server.data / "client-key.pem"))

    server.sql("SET GLOBAL require_secure_transport = ON")
    try:
        assert "set tls to" in refusal(make_source())
    finally:
        server.sql("SET GLOBAL require_secure_transport = OFF")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tls": "verify-ca"}, "needs tls_ca"),
        ({"tls_key": "key"}, "needs tls_cert"),
        ({"tls": "maybe"}, "verify-ca"),
    ],
)
def test_tls_settings_that_cannot_work(make_source, settings, message):
    with pytest.raises(UsageError, match=message):
        make_source(**settings)


def test_an_ed25519_account(mariadb, make_source):
    mariadb.sql("INSTALL SONAME 'auth_ed25519'")
    mariadb.sql("CREATE USER modern IDENTIFIED VIA ed25519 USING PASSWORD(%s)", args=[PASSWORD])
    mariadb.sql("GRANT SELECT ON *.* TO modern")
    with connect(make_source(database=mariadb.url("plain", "modern"))) as session:
        assert session.value("SELECT CURRENT_USER()") == b"modern@%"


@on_both_servers
def test_a_proxy_may_announce_any_version(server, one_wiki):
    project = one_wiki()
    with Proxy(server.port, version=b"5.5.30") as proxy:
        project.config["defaults"]["database"] = proxy.url(project.database)
        assert project.snapshot(OCTOBER, ["page"]) == {}


def warnings(source):
    with mysql.connect(source, wait=False) as session:
        return list(server_warnings(session))


@on_mysql
def test_the_lag_of_a_mysql_replica_and_the_grant_that_shows_it(server, make_source):
    server.account("monitor", "SELECT, REPLICATION CLIENT ON *.*")
    source = make_source(max_lag_wait=0)
    monitor = replace(source, address=replace(source.address, user="monitor"))
    # Replication is set up but never started.
    server.sql(
        f"SET GLOBAL read_only = ON; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {server.port}"
    )
    try:
        assert [line.rpartition("; ")[2] for line in warnings(source)] == ["grant REPLICATION CLIENT"]
        assert "has stopped replicating" in refusal(monitor)
    finally:
        server.sql("SET GLOBAL read_only = OFF; RESET REPLICA ALL")


def test_innodb_read_only_is_no_primary(tmp_path):
    with MariaDB() as server:
        project = Project(tmp_path, server.url("information_schema"), {"wiki": "1"})
        source = project.settings.wiki("wiki").source(OCTOBER)
        assert "looks like a primary" in warnings(source)[0]
        server.stop()
        server.options = ("--innodb-read-only",)
        server.start()
        assert [line.rpartition("; ")[2] for line in warnings(source)] == ["grant REPLICA MONITOR"]
