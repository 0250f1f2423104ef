"""The server of `jitscope view` gives the site and one file to this machine, and nothing else."""

import http.client
import socket
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest
from jitscope.integrations.server import ViewServer

pytestmark = pytest.mark.usefixtures("built_page")


@pytest.fixture
def server(tmp_path):
    (tmp_path / "my model #1.pt").write_bytes(b"0123456789")
    (tmp_path / "neighbour.txt").write_text("private")
    with ViewServer(0, tmp_path / "my model #1.pt") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


MODEL = "/model/my%20model%20%231.pt"


def get(server, path, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response.status, body, response.headers


def test_a_dash_serves_standard_input(model, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "jitscope", "view", "-", "--no-browser", "--port", "0"]
    with open(model, "rb") as piped, subprocess.Popen(command, stdin=piped, stdout=subprocess.PIPE, text=True) as view:
        try:
            with urlopen(urljoin(view.stdout.readline().strip(), "/model/model")) as served:
                assert served.read() == Path(model).read_bytes()
        finally:
            view.terminate()


def test_it_listens_on_loopback(server):
    assert server.server_address[0] == "127.0.0.1"


def test_the_bare_address_leads_to_the_model(server):
    status, _, headers = get(server, "/")
    assert (status, headers["Location"]) == (302, "/?url=model/my%2520model%2520%25231.pt")
    assert get(server, MODEL)[:2] == (200, b"0123456789")


def test_the_page_installs_no_service_worker(server):
    status, page, _ = get(server, "/?url=x")
    assert status == 200
    assert b'type="file"' in page
    assert b'rel="manifest"' not in page


@pytest.mark.parametrize(
    ("asked", "status", "body"),
    [("2-4", 206, b"234"), ("8-", 206, b"89"), ("8-99", 206, b"89"), ("0-0", 206, b"0"), ("10-", 416, b"")],
)
def test_ranges(server, asked, status, body):
    assert get(server, MODEL, Range=f"bytes={asked}")[:2] == (status, body)


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""])
def test_another_host_name_is_refused(server, host):
    assert get(server, MODEL, Host=host)[0] == 403


@pytest.mark.parametrize(
    "path", ["/model/neighbour.txt", "/model/", "/assets/", "/../single/template.json", "/%2e%2e/%2e%2e/__init__.py"]
)
def test_nothing_else_is_served(server, path):
    assert get(server, path)[0] == 404


def test_a_taken_port_is_reported(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("view", "--no-browser", "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert "Choose another with --port" in result.stderr
