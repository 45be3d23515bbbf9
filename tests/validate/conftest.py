import shutil

import pytest


@pytest.fixture
def tmp_path(tmp_path_factory):
    """One folder, emptied for each test, since a build is reused only where it was made."""
    folder = tmp_path_factory.getbasetemp() / "validate"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder
