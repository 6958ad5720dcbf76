"""A real Dask cluster on loopback, and a small fleet for it."""

import subprocess
import sys
from functools import partial

import psutil

from tests.daemon.backtest.test_backtest import office
from tests.servers import Server, wait_for

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
SECRET = "hunter2-not-for-workers"
SHARED = f"""
state_dir = "state"
mqtt = {{username = "me", password = "{SECRET}"}}
influxdb = {{database = "unused", token = "{SECRET}"}}
http.token = "{SECRET}"
heartbeat.url = "http://127.0.0.1:1/{SECRET}"
notify.routes.all = {{via = "apprise", url = "json://127.0.0.1:1/{SECRET}"}}
tariffs.grid = {{price = 0.25, currency = "£"}}
"""
SITE = """
[sites.{name}]
timezone = "UTC"
alarms.tariff = "grid"
weather = {{latitude = 50, longitude = 0, url = "http://127.0.0.1:1", api_key = "{secret}"}}
models = {{ga_tcn.epochs = 1, ensemble = {{regressor = "lasso", clusters = 1}}}}
points.main = {{kind = "energy", unit = "kWh", column = "Main (kWh)"}}
"""


class Scheduler(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.address, self._workers = f"tcp://127.0.0.1:{self.port}", []
        self.command = [sys.executable, "-m", "dask", "scheduler", *_LOOPBACK, "--port", str(self.port)]

    def add_worker(self, *options):
        """In a folder of its own, from which the caller's relative paths lead nowhere."""
        folder = self.folder / f"worker-{len(self._workers)}"
        folder.mkdir()
        command = [sys.executable, "-m", "dask", "worker", self.address, *_LOOPBACK, "--nthreads", "1"]
        with (folder / "log").open("a") as log:
            command += ["--local-directory", folder, *options]
            worker = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        self._workers.append(worker)
        return worker, folder

    def __exit__(self, *_):
        for worker in self._workers:
            for process in [worker, *worker.children(recursive=True)] if worker.poll() is None else []:
                process.kill()
            worker.wait()
        super().__exit__()


def write_settings(folder, *sites):
    text = SHARED + "".join(SITE.format(name=name, secret=SECRET) for name in sites)
    (folder / "loadvane.toml").write_text(text, encoding="utf-8")
    return folder / "loadvane.toml"


def write_office(path, days, extra_kw=0):
    """With that much more for eight hours of its last day but one."""
    table = office(days)[["Main (kWh)"]]
    table.iloc[-40:-32] += extra_kw
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path)
    return path


def sleeper(note):
    """A job that leaves its process id in that file, and then takes an hour."""
    code = "import os, time; note.write_text(str(os.getpid())); time.sleep(3600)"
    return partial(exec, code, {"note": note})


def started(note):
    return psutil.Process(int(wait_for(lambda: note.exists() and note.read_text(), "the job")))
