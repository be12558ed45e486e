import json
import logging
import shutil
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest

from dqops.core.context import Login
from dqops.files.fetch import Fetcher, FetchError, Request, fetcher, hide_secrets, web
from dqops.files.fetch.logins import Credentials
from dqops.files.fetch.network import is_public
from dqops.loading.intake.sweep import ingest_file
from dqops.messages.errors import DqopsError
from dqops.settings import Settings

GOOD = "id,amount\n1,5\n2,7\n"
MONDAY, TUESDAY = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


@pytest.fixture
def open_fetcher(tmp_path, monkeypatch):
    """A fetcher needs no warehouse. It gives a function that downloads."""
    monkeypatch.setattr(web, "FIRST_BACKOFF_SECONDS", 0.01)
    opened = []

    def start(login=None, **intake):
        clients, connection = SimpleNamespace(login=lambda name: login), login and "portal"
        ctx = SimpleNamespace(root=tmp_path, settings=Settings(intake=intake), clients=clients)
        opened.append(made := Fetcher(ctx, [Request("", connection)]))
        return lambda url, known=None, **keys: made.download_if_changed(
            Request(url, connection, **keys), tmp_path / "copy", known or {}
        )

    yield start
    for each in opened:
        each.close()


def in_turn(*answers):
    """Answer each request with the next status and headers, and from then on with the file."""
    waiting = list(answers)
    return lambda request: request.answer(*waiting.pop(0)) if waiting else request.send(GOOD.encode())


def with_etag(text, downloads, encoding="utf-8", charset="utf-8"):
    def answer(request):
        if request.headers["If-None-Match"] == (etag := f'"{hash(text)}"'):
            return request.answer(304)
        downloads.append(text)
        return request.answer(
            200, {"ETag": etag, "Content-Type": f"text/csv; charset={charset}"}, text.encode(encoding)
        )

    return answer


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/feed/9f86d081884c7d659a2feaa0c55ad015/a.csv", "/feed/***/a.csv"),
        ("/d/e/2PACX-1vQx7TgK9bZr3LmW8sYh2NcV5dJp0AeU/pub", "/d/e/***/pub"),
        ("/api/token/hunter2/a.csv;jsessionid=abc", "/api/token/***/a.csv;jsessionid=***"),
        ("/eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln/a.csv", "/***/a.csv"),
        ("/resource/0b1e4c1a-7d2f-4e3b-9a6c-5f8d7e2b1c0a/download/PresupuestoEjecutado2024.csv", None),
        ("/key/gastos_2024_01_31_v2_final.csv", None),
    ],
)
def test_tokens_in_a_path_are_hidden_and_names_are_not(path, shown):
    assert hide_secrets(f"https://me:pw@example.org{path}?k=1") == f"https://example.org{shown or path}"


def test_a_login_stays_on_its_host(portal, other_host, open_fetcher):
    portal.files = {
        "start": lambda request: request.redirect("/next", {"Set-Cookie": "session=1"}),
        "next": lambda request: request.redirect(f"{other_host.url}/away"),
        "back": GOOD,
    }
    other_host.files["away"] = lambda request: request.redirect(f"{portal.url}/back")
    open_fetcher(Login(user="me", password="pw", headers={"X-Key": "k"}))(f"{portal.url}/start")

    def secrets(headers):
        return [headers[name] for name in ("Authorization", "X-Key", "Cookie")]

    assert secrets(portal.headers["next"]) == [f"Basic {b64encode(b'me:pw').decode()}", "k", "session=1"]
    assert secrets(other_host.headers["away"]) == secrets(portal.headers["back"]) == [None] * 3


@pytest.mark.parametrize(
    ("home", "url", "is_sent"),
    [
        ("https://a.example", "https://A.example:443/x", True),
        ("http://a.example", "https://a.example/x", True),
        ("https://a.example", "http://a.example/x", False),
        ("https://a.example:8443", "http://a.example:8443/x", False),
        ("https://a.example", "https://a.example:8443/x", False),
        ("https://a.example", "https://files.a.example/x", False),
    ],
)
def test_which_addresses_get_a_login(home, url, is_sent):
    assert Credentials(httpx.URL(home), {}).are_for(httpx.URL(url)) == is_sent


@pytest.mark.parametrize(
    "login", [Login("127.0.0.2", password="x"), Login("https://127.0.0.1", password="x"), Login(password="a\nb")]
)
def test_a_login_for_another_host_or_with_a_broken_header_is_not_sent(portal, open_fetcher, login):
    with pytest.raises(FetchError, match="connection portal"):
        open_fetcher(login)(f"{portal.url}/a")
    assert not portal.asked


def test_a_secret_from_a_connection_is_nowhere_to_be_seen(project, portal, other_host, run, db, caplog):
    caplog.set_level(logging.DEBUG)
    project.clients.logins["feed"] = Login(password="hunter2")
    portal.files["hunter2/a"] = other_host.files["a"] = GOOD
    entries = [{"id": f"a::{name}", "location": f"{portal.url}/{{password}}/{name}"} for name in "ab"]
    entries.append({"id": "a::c", "location": portal.url, "connection": "absent"})
    project.write("sources/a.yaml", json.dumps({"defaults": {"connection": "feed"}, "resources": entries}))
    summary = run("ingest")
    assert (summary["loaded"], summary["failed"]) == (1, 2)
    assert "hunter2" not in f"{summary} {caplog.text}"
    for (table,) in db.execute("select tablename from pg_tables where schemaname = 'dqops'").fetchall():
        assert not db.execute(f"select from dqops.{table} as t where t::text like '%hunter2%'").rowcount
    ingest_file(project.context(), "a::a", f"{other_host.url}/a")
    assert "Authorization" not in other_host.headers["a"]


def test_an_airflow_connection_gives_the_login(monkeypatch):
    from dqops.cli._clients import CommandClients

    extra = {"X-Key": "k", "timeout": 5, "headers": {"X-Version": 2}}
    connection = {"conn_type": "http", "host": "a.example", "schema": "https", "password": "pw", "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_PORTAL", json.dumps(connection))
    monkeypatch.setenv("AIRFLOW_CONN_DATABASE", json.dumps({"conn_type": "postgres", "password": "pw"}))
    assert CommandClients().login("portal") == Login("https://a.example", "", "pw", {"X-Key": "k", "X-Version": "2"})
    with pytest.raises(DqopsError, match="not of type HTTP"):
        CommandClients().login("database")


def test_loopback_is_private_however_it_is_written():
    assert not any(map(is_public, ("127.0.0.9", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::")))


def test_a_proxy_is_used_but_not_to_reach_a_private_link(portal, other_host, open_fetcher, monkeypatch):
    monkeypatch.setenv("http_proxy", other_host.url)
    monkeypatch.setenv("no_proxy", "")
    other_host.files[f"{portal.url}/a"[1:]] = GOOD
    assert open_fetcher()(f"{portal.url}/a")
    with pytest.raises(FetchError, match="private address"):
        open_fetcher()(f"{portal.url}/a", private_addresses=())
    assert (other_host.asked.total(), portal.asked.total()) == (1, 0)


def test_busy_answers_are_retried_after_the_wait_that_they_ask_for(portal, open_fetcher):
    portal.files = {"a": in_turn((503,), (429, {"Retry-After": "1"}), (500,)), "down": 502, "gone": 404}
    download, started = open_fetcher(), time.monotonic()
    assert download(f"{portal.url}/a")
    assert time.monotonic() - started >= 1
    for name in ("gone", *["down"] * 7):
        with pytest.raises(FetchError, match="answered HTTP"):
            download(f"{portal.url}/{name}")
    assert portal.asked == {"a": 4, "gone": 1, "down": 5 * 4 + 2}  # a host that stays down gets no more retries


@pytest.mark.parametrize("wait", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_wait_is_neither_sat_out_nor_ignored(portal, other_host, open_fetcher, wait):
    portal.files = other_host.files = {"a": in_turn((429, {"Retry-After": wait})), "b": GOOD}
    download = open_fetcher()
    for name, cause in (("a", "HTTP 429"), ("b", "was not asked")):
        with pytest.raises(FetchError, match=cause):
            download(f"{portal.url}/{name}")
    assert portal.asked == {"a": 1}
    assert download(f"{other_host.url}/b")


def test_requests_to_one_host_are_limited(portal, open_fetcher):
    active, most = [], []

    def slow(request):
        active.append(request)
        time.sleep(0.1)
        most.append(len(active))
        active.pop()
        request.send(b"x")

    portal.files = {"slow": slow, "quick": GOOD}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(open_fetcher(), [f"{portal.url}/slow"] * 6))
    assert max(most) == 2
    download, started = open_fetcher(requests_per_second=20), time.monotonic()
    for _ in range(5):
        download(f"{portal.url}/quick")
    assert time.monotonic() - started >= 0.2


def test_a_date_is_trusted_only_for_the_same_file(portal, open_fetcher):
    def dated(date, **headers):
        def answer(request):
            status = 304 if request.headers["If-Modified-Since"] else 200
            request.answer(status, {"Last-Modified": date, **headers}, GOOD.encode() if status == 200 else b"")

        return answer

    portal.files = {"latest": lambda request: request.redirect("/a"), "a": dated(TUESDAY), "b": dated(TUESDAY)}
    download, url = open_fetcher(), f"{portal.url}/latest"
    known = download(url).validators
    assert download(url, known) is None
    portal.files["a"] = dated(MONDAY)  # an older file was put back
    assert download(url, known)
    portal.files["latest"] = lambda request: request.redirect("/b")
    assert download(url, known)
    for unsafe in (dated("Fri, 01 Jan 2100 00:00:00 GMT"), dated(MONDAY, **{"Content-Type": "text/html"})):
        portal.files["b"] = unsafe
        assert download(url).validators == {}


def test_files_and_objects_are_read_again_only_when_they_change(project, ctx, s3, monkeypatch, tmp_path):
    requests = [Request("a.csv"), Request("s3://bucket/a.csv")]

    def write(text):
        s3.put_object(Bucket="bucket", Key="a.csv", Body=text.encode())
        project.write("a.csv", text)

    write(GOOD)
    with closing(Fetcher(ctx, requests)) as files:
        assert files.download(requests[0], tmp_path / "copy").validators == {}  # it may be written again unseen
        monkeypatch.setattr(fetcher, "_CLOCK_TICK_SECONDS", -1)
        known = {each: files.download(each, tmp_path / "copy").validators for each in requests}
        assert not any(files.download_if_changed(each, tmp_path / "copy", known[each]) for each in requests)
        write(GOOD.replace("5", "6"))
        assert all(files.download_if_changed(each, tmp_path / "copy", known[each]) for each in requests)


@pytest.mark.parametrize(("encoding", "charset"), [("cp1253", "windows-1253"), ("cp1252", "UTF-8")])
def test_the_charset_of_http_counts_also_for_the_evidence(project, portal, run, live, encoding, charset):
    name, downloads = b"Pe\xf1a".decode(encoding), []
    portal.files["a"] = with_etag(f"id,name\n1,{name}\n", downloads, encoding, charset)
    entry = f"resources:\n- id: a::a\n  location: {portal.url}/a\n"
    project.write("sources/a.yaml", entry)
    assert (run("ingest")["loaded"], run("ingest")["unchanged"], run("retry")["sources"]) == (1, 1, 0)
    project.write("sources/a.yaml", entry + "  types: {id: integer}")
    run("ingest")
    assert (live("a::a"), len(downloads)) == ([(2, 1, name)], 1)


def test_an_unchanged_file_is_read_again_from_its_evidence_when_that_matters(project, portal, run, db, live):
    downloads = []
    portal.files["a"] = with_etag(GOOD, downloads)

    def night(**keys):
        project.write("sources/a.yaml", json.dumps({"resources": [{"id": "a::a", "location": url, **keys}]}))
        summary = run("ingest")
        return next(key for key in ("loaded", "unchanged", "held", "rejected", "failed") if summary[key])

    url = f"{portal.url}/a"
    assert [night(), night(), night(types={"amount": "integer"})] == ["loaded", "unchanged", "loaded"]
    assert (live("a::a")[0], len(downloads)) == ((2, "1", 5), 1)
    history = db.execute("select status from dqops.ledger_attempts order by id")
    assert [status for (status,) in history] == ["succeeded", "skipped", "succeeded"]

    for header in ("x", "y"):
        project.write("own.py", f"def parse(path):\n    return [['{header}', 'n'], ['a', len(path.read_text())]]\n")
        assert night(parser="own:parse") == "loaded"
    assert len(downloads) == 1
    shutil.rmtree(project.root / ".dqops")
    assert (night(), len(downloads)) == ("loaded", 2)

    for text, status in (("<html><body>Sign in</body></html>", "rejected"), (GOOD + "3,1\n<html>\n", "held")):
        portal.files["a"] = with_etag(text, downloads)
        assert (night(), night(), downloads.count(text)) == (status, status, 1)
    project.write("dqops.yaml", "intake: {download_anyway_days: 0}")
    assert (night(), downloads.count(text)) == ("held", 2)
