import pytest

from tests.daemon.service.gateway import Gateway


@pytest.fixture
def gateway(tmp_path, mosquitto):
    with Gateway(tmp_path, mosquitto) as running:
        yield running
