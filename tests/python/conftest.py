import harness
import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(tmp_path):
    """The name `pjrun` is the module's here."""
    return harness.Pjrun(tmp_path).command
