import pytest
from host import Host


@pytest.fixture
def host(build, tmp_path):
    return Host(build, tmp_path)
