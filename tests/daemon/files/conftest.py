import pytest

from tests.daemon.files.test_reading import read_path


@pytest.fixture
def read(tmp_path):
    def read(text, zone="UTC", **options):
        path = tmp_path / "history.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_path(path, zone, **options)

    return read
