import pytest

from tests.support.repository import Repo


@pytest.fixture
def repo(home):
    return Repo(home)
