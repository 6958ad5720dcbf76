import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import find_program

UNIT = (Path(__file__).parents[2] / "systemd/loadvane.service").read_text(encoding="utf-8")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


def analyze(*arguments):
    command = [find_program("systemd-analyze"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def unit(tmp_path):
    """With a program that exists here."""
    path = tmp_path / "loadvane.service"
    path.write_text(UNIT.replace("/opt/loadvane/current/bin", str(Path(sys.executable).parent)))
    return path


def test_systemd_finds_no_fault_with_the_unit(unit):
    verdict = analyze("verify", "--recursive-errors=no", unit)

    assert (verdict.returncode, verdict.stderr) == (0, "")


def test_its_exposure_is_at_most_2_but_the_workers_keep_what_they_need(unit):
    verdict = analyze("security", "--offline=true", "--threshold=20", "--json=short", unit)

    assert verdict.returncode == 0, verdict.stdout + verdict.stderr
    is_on = {check["name"]: check["set"] for check in json.loads(verdict.stdout)}
    assert is_on["User=/DynamicUser="]
    assert not any(
        is_on[key] for key in ("MemoryDenyWriteExecute=", "ProcSubset=", "SystemCallFilter=~@resources")
    )
