"""`petiole serve` in a process of its own, and a client for it."""

import os
import subprocess
import sys
import time
from base64 import b64decode
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import psutil

import petiole
from petiole.workspace.choices import Choices

PATIENCE = int(os.environ.get("PETIOLE_PATIENCE", 300))  # Seconds, for a busy machine.


class App(httpx.Client):
    """A client of a running server, which keeps its workspace, models and downloads in `home`."""

    def __init__(self, address, process, home):
        printed = httpx.URL(address)
        self.token = printed.params["token"]
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(base_url=printed.join("/"), headers=headers, timeout=PATIENCE, trust_env=False)
        self.address, self.process, self.home = address, process, home

    def ok(self, method, path, body=None, **request):
        response = self.request(method, f"/api/{path}", json=body, **request)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def scans(self):
        self.ok("GET", "workspace")
        return {scan["name"]: scan for scan in self.ok("GET", "scans")}

    def upload(self, path, name=None):
        return self.ok("POST", "scans", content=path.read_bytes(), params={"name": name or path.name})["id"]

    def add(self, cloud, name):
        petiole.write(cloud, self.home / "uploads" / name)
        return self.upload(self.home / "uploads" / name, name)

    def adopt(self, cloud, name):
        """Add a cloud that has labels, and take those."""
        scan = self.add(cloud, name)
        self.ok("PATCH", f"scans/{scan}", {"up": "z"})
        self.run(f"scans/{scan}/adopt")
        return scan

    def clear(self):
        """Stop all jobs, remove all scans, and put the settings back."""
        for job in self.ok("GET", "jobs")[::-1]:
            self.ok("POST", f"jobs/{job['id']}/cancel")
        for scan in self.ok("GET", "scans"):
            self.ok("DELETE", f"scans/{scan['id']}")
        self.ok("PATCH", "settings", Choices().model_dump())
        self.ok("PUT", "experiment/design", {})

    def wait(self, job, until=lambda job: job["state"] not in ("queued", "running")):
        deadline = time.monotonic() + PATIENCE
        while not until(job := self.ok("GET", f"jobs/{job['id']}")):
            assert job["state"] in ("queued", "running") and time.monotonic() < deadline, job
            time.sleep(0.03)
        return job

    def run(self, path, body=None, **request):
        """The result of a job that must succeed."""
        job = self.wait(self.ok("POST", path, body, **request))
        assert job["state"] == "done", job
        return job["result"]

    def download(self, what, **options):
        result = self.run("downloads", {"what": what, **options})
        path = self.home / "downloads" / result["name"]
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(self.get(result["url"]).raise_for_status().content)
        return path

    def cloud(self, scan):
        return petiole.read(self.download("cloud", scans=[scan]))

    def drawn(self, scan):
        """The view coordinates, classes and leaves of the drawn points."""
        labels = self.ok("GET", f"scans/{scan}/labels")
        classes, leaves = (
            np.frombuffer(b64decode(labels[k]), t) for k, t in [("labels", "u1"), ("leaves", "<i4")]
        )
        xyz = np.frombuffer(self.get(f"/api/scans/{scan}/points").content, "<f4", 3 * len(classes))
        return xyz.reshape(-1, 3), classes, leaves

    @contextmanager
    def paused(self):
        """Meanwhile a job that labels stays under way, since its worker is stopped."""
        self.post("/api/segment/organs", content=b"")  # It starts the worker, if there is none.
        workers = self.workers()
        for worker in workers:
            worker.suspend()
        try:
            yield
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.resume()

    def workers(self):
        def is_worker(child):
            with suppress(psutil.NoSuchProcess):  # A dead one may wait to be noticed.
                return "--multiprocessing-fork" in child.cmdline()

        return list(filter(is_worker, self.process.children()))


@contextmanager
def serving(home, *arguments, port=0, token=""):
    """Serve with these arguments, and check that the server then stops cleanly."""
    options = [
        *map(str, arguments),
        "--port",
        str(port),
        "--no-browser",
        "--workspace",
        str(home / "workspace"),
    ]
    environment = os.environ | {"PETIOLE_MODELS_DIR": str(home / "models"), "PETIOLE_TOKEN": token}
    command = [sys.executable, "-m", "petiole", "serve", *options]
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            with App(process.stdout.readline().split()[-1], process, home) as app:
                yield app
        finally:
            if process.poll() is None:
                process.terminate()
                assert process.wait(PATIENCE) == 0 or sys.platform == "win32"
