import os
import tempfile
from functools import partial
from pathlib import Path

import pytest

from loadvane.fleet.pool import open_pool
from loadvane.fleet.processes import FleetError
from tests.daemon.fleet.rig import sleeper, started


def test_a_job_whose_process_dies_is_begun_again_and_the_others_never_notice(tmp_path):
    with open_pool(2, None) as pool, pool.batch() as submit:
        bystander, doomed = submit(sleeper(tmp_path / "bystander")), submit(sleeper(tmp_path / "doomed"))
        other = started(tmp_path / "bystander")
        for _ in range(2):
            process = started(tmp_path / "doomed")
            (tmp_path / "doomed").unlink()
            process.kill()

        with pytest.raises(FleetError, match=r"begun 2 times.*memory"):
            doomed.result(60)
        assert other.is_running()
        assert not bystander.done()
        assert submit(partial(os.getenv, "OMP_NUM_THREADS")).result() == "1"
        assert not Path(submit(tempfile.mkdtemp).result()).exists()
    assert not other.is_running()
