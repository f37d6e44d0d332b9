import pytest

from tests.studies import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "study")
