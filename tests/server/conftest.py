from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from browser import chromium
from fastapi.testclient import TestClient
from pages import watched_page
from serving import App, serving

import petiole
from petiole.batch import Traits
from petiole.server.access import Access
from petiole.server.app import create_app
from petiole.server.routes.context import Server
from petiole.workspace.folder import Folder
from petiole.workspace.index import Workspace
from petiole.workspace.labelling import save_labelling
from petiole.workspace.tasks.results import current_result, open_scan
from petiole.workspace.worker import silent


class Desk(TestClient):
    """The real routes and workspace in this process, with true labels in place of a model's."""

    ok, scans, drawn = App.ok, App.scans, App.drawn

    def __init__(self, server):
        super().__init__(
            create_app(server, Access("secret")),
            base_url="http://127.0.0.1",
            headers={"Authorization": "Bearer secret"},
        )
        self.workspace = server.workspace

    def label(self, name, **fields):
        """Label a scan from its truth, or from other values of `true_class` and `true_instance`."""
        scan = self.workspace.scan(self.scans()[name]["id"])
        task = Traits("true_class", "true_instance", up="z")
        cloud = open_scan(scan, silent)
        save_labelling(scan, task.label(cloud.with_fields(fields)), task.describe())
        return scan.id

    def result(self, key) -> petiole.Segmentation:
        return current_result(self.workspace.scan(key))

    def correct(self, key, tool, **edit):
        return self.ok("POST", f"scans/{key}/corrections", {"tool": tool, **edit})

    def box(self, key, x=(-9, 9), z=(-9, 9)):
        """A lasso, seen along y, around a range of the file's x and z."""
        view = self.ok("GET", f"scans/{key}/view")
        projection = np.column_stack([view["scale"] * np.eye(3), view["origin"]])[[0, 2]].tolist()
        outline = [(x[0], z[0]), (x[1], z[0]), (x[1], z[1]), (x[0], z[1])]
        return {"kind": "lasso", "projection": projection, "outline": np.array(outline, float).tolist()}


@contextmanager
def _desk(home):
    for folder in ("workspace", "scans"):
        (home / folder).mkdir(exist_ok=True)
    server = Server(Workspace(home / "workspace", Folder(home / "scans")), 10**8)
    try:
        with Desk(server) as desk:
            yield desk
    finally:
        server.jobs.close()


@pytest.fixture
def start(tmp_path):
    """Starts a server on the folder ``scans``, with the same workspace each time."""
    return partial(_desk, tmp_path)


@pytest.fixture(scope="module")
def window():
    """Tests get tabs of one window, since a new window takes seconds."""
    with chromium() as browser:
        context = browser.new_context(viewport={"width": 1200, "height": 720}, reduced_motion="reduce")
        context.new_page()
        yield context


@pytest.fixture
def page(window):
    with watched_page(window) as page:
        yield page


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("app")) as app:
        yield app


@pytest.fixture
def app(running):
    """A running server without scans. Tests share it, and so its warm workers."""
    running.clear()
    return running
