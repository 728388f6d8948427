"""What a running server refuses: other accounts and pages, paths out of its folders, and too much."""

import json
import socket
import sys
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from commands import plant, rows, run, scan
from fastapi.testclient import TestClient
from serving import serving

import petiole
from petiole.core.cloud import Cloud
from petiole.server.access import Access
from petiole.server.app import create_app

NAME = "=<img src=x onerror=alert(1)> é.ply"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    home = tmp_path_factory.mktemp("guard")
    inside, outside = scan(home / "scans" / "inside.ply"), scan(home / "private" / "outside.ply", seed=1)
    (home / "scans" / "photos").mkdir()
    links = {"near.ply": inside, "far.ply": outside, "door": outside.parent, "photos/1.jpg": outside}
    for name, target in links.items():
        (home / "scans" / name).symlink_to(target)
    with serving(home, home / "scans", "--upload-limit", 1) as app:
        yield app


def test_it_listens_on_loopback_only(app):
    listening = [one.laddr.ip for one in app.process.net_connections() if one.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Host": "example.test", "Origin": "http://example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_other_pages_can_neither_read_nor_change_anything(app, headers):
    assert app.get("/api/scans", headers=headers).status_code == 403
    assert app.post("/api/classes", json={"name": "foreign"}, headers=headers).status_code == 403
    assert app.delete("/api/classes", params={"name": "foreign"}).status_code == 404


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Basic {token}", "Bearer {token}x"])
def test_no_route_but_the_page_answers_without_the_token(app, authorization):
    headers = {"Authorization": authorization.format(token=app.token)}
    routes = app.get("/openapi.json", headers=headers).json()["paths"]
    statuses = {
        app.request(method, path, headers=headers).status_code for path in routes for method in routes[path]
    }
    assert statuses == {401} and "/api/scans" in routes
    assert app.get(
        "/api/scans", params={"token": app.token}, headers=headers | {"Authorization": ""}
    ).is_success
    assert app.token not in app.get("/", headers=headers).text


def test_the_browsers_address_gives_the_token_only_once(monkeypatch):
    monkeypatch.setenv("PETIOLE_TOKEN", "my&token")
    access = Access.from_environment()
    client = TestClient(
        create_app(SimpleNamespace(upload_limit=1), access), "http://127.0.0.1", follow_redirects=False
    )
    answers = [client.get("/", params={"ticket": ticket}) for ticket in ("", "wrong", *2 * [access.ticket])]
    assert [answer.headers.get("location") for answer in answers] == [None, None, "/?token=my%26token", None]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_other_accounts_cannot_read_the_workspace(app):
    assert [(app.home / name).stat().st_mode & 0o077 for name in ("workspace", "workspace/.address")] == [
        0,
        0,
    ]


def test_its_own_page_and_a_link_to_it_are_let_in_but_not_framed(app):
    own = {"Host": "localhost:9", "Origin": "http://localhost:9", "Sec-Fetch-Site": "same-origin"}
    assert app.get("/api/scans", headers=own).status_code == 200
    page = app.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200 and "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_no_name_or_link_leads_out_of_the_folder(app):
    assert {name for name, one in app.scans().items() if one["in_folder"]} == {"inside.ply", "near.ply"}
    assert sorted(app.ok("GET", "workspace")["links_outside"]) == ["door", "far.ply", "photos/1.jpg"]
    for route in ("photos", "ml/models/import"):
        for folder in ("../private", str(app.home / "private"), "door", "photos", "photos/../.."):
            assert app.post(f"/api/{route}", data={"folder": folder}).status_code == 403, (route, folder)
    assert app.get("/page/%2e%2e/app.py").status_code == 404

    near = app.scans()["near.ply"]["id"]
    by_path = {"model": str(petiole.__path__[0]) + "/models/bundled/organs"}
    assert app.post(f"/api/scans/{near}/segment", json=by_path).status_code == 404
    (app.home / "scans" / "near.ply").unlink()
    (app.home / "scans" / "near.ply").symlink_to(app.home / "private" / "outside.ply")
    assert app.get(f"/api/scans/{near}/points").status_code == 403


def test_too_large_an_upload_is_refused_before_it_is_sent_or_as_soon_as_it_is_too_large(app):
    with socket.create_connection((app.base_url.host, app.base_url.port)) as connection:
        connection.sendall(
            f"POST /api/scans?token={app.token} HTTP/1.1\r\n".encode()
            + b"Host: localhost\r\nContent-Length: 9000000000\r\n\r\n"
        )
        assert b" 413 " in connection.recv(1000)
    unstated = app.post("/api/scans?name=a.ply", content=iter([bytes(600_000)] * 2))
    assert unstated.status_code == 413 and "limit of 1 MB" in unstated.text
    assert app.post("/api/photos", files=[("files", ("a.jpg", bytes(1_100_000)))]).status_code == 413


def test_a_bad_upload_gets_its_reason_and_leaves_nothing(app):
    before = app.scans()
    for name, content, reason in (
        ("a.ply", b"", "a.ply: the file is empty"),
        ("a.exe", b"1 2 3", "must end in"),
    ):
        response = app.post("/api/scans", content=content, params={"name": name})
        assert response.status_code == 422 and reason in response.json()["detail"]
    assert app.scans() == before and not list((app.home / "workspace" / "tmp").iterdir())


def test_names_stay_text_in_the_list_the_tables_and_the_archive(app, tmp_path):
    truth = plant().fields
    labels = {"plant_organ": truth["true_class"], "leaflet_id": truth["true_instance"]}
    for shift, name in enumerate([f"../../{NAME}", f"..\\{NAME}"]):
        petiole.write(Cloud(plant().xyz + shift, labels), tmp_path / "a.ply")
        key = app.upload(tmp_path / "a.ply", name)
        app.ok("PATCH", f"scans/{key}", {"up": "z"})
        app.run(f"scans/{key}/adopt")
    assert {NAME, NAME.replace(".ply", " (2).ply")} < app.scans().keys()
    assert not list(app.home.rglob("*onerror*"))

    with ZipFile(app.download("results.zip")) as archive:
        assert archive.namelist()[:2] == [
            f"=_img src=x onerror=alert(1)_ é{end}" for end in (" (2).ply", ".ply")
        ]
        archive.extractall(tmp_path)
    assert rows(tmp_path / "plants.csv")[1]["file"] == f"'{NAME}"
    assert "<img src=x" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "run.json").read_text())["command"] == "traits"


def test_a_server_does_not_start_on_what_is_not_its_own(app, tmp_path, capsys):
    usage = {
        "already serving this workspace at http://127.0.0.1": ["--workspace", app.home / "workspace"],
        "is not empty and is no workspace": ["--workspace", app.home / "private"],
        "cannot be used": ["--workspace", tmp_path, "--port", app.base_url.port],
        "no such file or folder": [tmp_path / "absent"],
        "not a folder, nor a point cloud": [__file__, "--workspace", app.home / "workspace"],
        "is within the workspace": [app.home / "workspace" / "tmp", "--workspace", app.home / "workspace"],
    }
    for reason, arguments in usage.items():
        assert run("serve", "--no-browser", *arguments) == 2
        assert reason in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "petiole.server.listening", raising=False)
    monkeypatch.delattr("petiole.server.listening", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert run("serve") == 2
    assert 'pip install ".[app]"' in capsys.readouterr().err
