import pytest
from werkzeug.security import generate_password_hash

from webapp.actions import accounts


@pytest.fixture(autouse=True)
def quick_hashing(monkeypatch):
    """The same scrypt with less work, since these tests set dozens of passwords."""
    monkeypatch.setattr(
        accounts, "generate_password_hash", lambda text: generate_password_hash(text, "scrypt:256:8:1")
    )
