import pytest

from tests.helpers.studies import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "study")
