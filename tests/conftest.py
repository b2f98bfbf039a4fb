import pytest
from harness import Pjrun


@pytest.fixture
def pjrun(tmp_path):
    return Pjrun(tmp_path)
