import pytest

import bnet


@pytest.fixture
def load(tmp_path):
    """Load text or bytes from a file whose suffix says nothing."""

    def load(content, **options):
        path = tmp_path / "network.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return bnet.load(path, **options)

    return load
