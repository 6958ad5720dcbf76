"""The installer's decisions, with small scripts standing in for Python, systemd and each release."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "deploy/install.sh"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the installer is for Linux")

# A release's unit file holds its version. FAIL names what goes wrong with version 2.
STAND_INS = {
    "python": """
        case "$*" in
        "-m venv "*) mkdir "$3/bin" && cp "$0" "$(dirname "$0")/loadvane" "$3/bin" ;;
        "-m pip "*) [ "$FAIL" != pip ] ;;
        *torch*) [ "$FAIL" != import ] ;;
        *load_settings*) [ "$FAIL" != settings ] && echo "$ROOT/var/lib/loadvane" ;;
        *) exec "$REAL_PYTHON" "$@" ;;
        esac""",
    "loadvane": """
        echo "$1" >>"$ROOT/events"
        case $1 in
        backup) [ "$FAIL" != backup ] && cp "$ROOT/var/lib/loadvane/loadvane.db" "$2" ;;
        restore) cp "$2" "$ROOT/var/lib/loadvane/loadvane.db" ;;
        esac""",
    "systemctl": """
        version=$(cat "$ROOT/opt/loadvane/current/loadvane.service" 2>/dev/null)
        database=$ROOT/var/lib/loadvane/loadvane.db
        case $1:$version:$FAIL in
        --version:*) echo "systemd 252 (252.39)" ;;
        is-active:*) [ -f "$ROOT/running" ] ;;
        stop:*) echo stop >>"$ROOT/events" && rm -f "$ROOT/running" ;;
        start:2:start) false ;;
        start:2:crash) ;;
        start:2:migrated) echo 2 >"$database" && false ;;
        start:*) [ "$(cat "$database")" -le "$version" ] && echo "$version" >"$ROOT/running" ;;
        esac""",
    "sleep": "",
    "sync": "",
}


class Gateway:
    def __init__(self, folder):
        self.root, self.tools, self.bundle = folder / "the root", folder / "tools", folder / "bundle"
        for path in self.root / "run/systemd/system", self.tools, self.bundle / "wheels":
            path.mkdir(parents=True)
        for name, text in STAND_INS.items():
            (self.tools / name).write_text(f"#!/bin/sh\n{text}\n")
            (self.tools / name).chmod(0o755)
        self.torch = self.bundle / f"wheels/torch-2-cp3{sys.version_info.minor}-{platform.machine()}.whl"
        for path in self.torch, self.bundle / "loadvane.toml":
            path.touch()
        shutil.copy(SCRIPT, self.bundle)
        subprocess.run("sha256sum *.toml >SHA256SUMS", shell=True, cwd=self.bundle, check=True)

    def install(self, version, *options, fail=""):
        (self.bundle / "loadvane.service").write_text(str(version))
        path = f"{self.tools}:{os.environ['PATH']}"
        environment = {"PATH": path, "ROOT": self.root, "FAIL": fail, "REAL_PYTHON": sys.executable}
        command = [self.bundle / "install.sh", "--root", self.root, "--python", self.tools / "python"]
        return subprocess.run([*command, *options], env=environment, capture_output=True, text=True)

    def put_to_work(self):
        assert self.install(1).returncode == 0
        for path in "etc/loadvane/loadvane.toml", "var/lib/loadvane/loadvane.db", "running":
            (self.root / path).write_text("1")

    def read(self, path):
        return (self.root / path).read_text().split() if (self.root / path).exists() else []

    def versions(self):
        """What runs, what the unit is, and the releases on disk."""
        releases = [path.read_text() for path in self.root.glob("opt/loadvane/releases/*/loadvane.service")]
        assert len(releases) == len(list(self.root.glob("opt/loadvane/releases/*")))
        return self.read("running"), self.read("etc/systemd/system/loadvane.service"), releases


@pytest.fixture
def gateway(tmp_path):
    return Gateway(tmp_path)


def test_a_first_install_starts_nothing_and_leaves_room_for_init(gateway):
    assert "loadvane init" in gateway.install(1).stdout

    assert gateway.versions() == ([], ["1"], ["1"])
    assert (gateway.root / "usr/local/bin/loadvane").exists()
    assert not (gateway.root / "etc/loadvane/loadvane.toml").exists()
    for folder in "etc/loadvane", "etc/loadvane/secrets", "var/lib/loadvane":
        assert (gateway.root / folder).stat().st_mode & 0o027 == 0


def test_an_upgrade_backs_up_first_and_keeps_the_settings_and_one_release(gateway):
    gateway.put_to_work()

    assert [gateway.install(version).returncode for version in (2, 3)] == [0, 0]

    assert gateway.versions() == (["3"], ["3"], ["3"])
    assert gateway.read("events") == ["backup", "stop"] * 2
    assert gateway.read("etc/loadvane/loadvane.toml") == ["1"]
    assert len(list(gateway.root.glob("var/backups/loadvane/*"))) == 1


@pytest.mark.parametrize("fault", ["pip", "import", "settings", "backup", "start", "crash", "migrated"])
def test_an_upgrade_that_fails_leaves_the_old_version_running(gateway, fault):
    gateway.put_to_work()

    assert gateway.install(2, fail=fault).returncode == 1

    assert gateway.versions() == (["1"], ["1"], ["1"])
    assert ("stop" in gateway.read("events")) == (fault in ("start", "crash", "migrated"))
    assert ("restore" in gateway.read("events")) == (fault == "migrated")


def test_an_unfit_machine_is_told_every_reason_and_is_not_changed(gateway):
    gateway.torch.rename(gateway.torch.with_name("torch-2-cp39-riscv64.whl"))
    (gateway.bundle / "loadvane.toml").write_text("spoiled")

    refusal = gateway.install(1)

    assert refusal.returncode == 1
    assert "bundle is not for Python 3" in refusal.stderr
    assert "bundle is damaged" in refusal.stderr
    assert "not Python 3.11" in gateway.install(1, "--python", "false").stderr
    assert [path.name for path in gateway.root.iterdir()] == ["run"]
