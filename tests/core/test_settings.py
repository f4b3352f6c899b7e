import pytest

from nextbatch_core.settings import Settings
from nextbatch_strategies.errors import InvalidInputError

URL = {"NEXTBATCH_REDIS_URL": "redis://:hunter2@127.0.0.1/0"}


def test_settings_come_from_the_environment_and_never_show_the_password():
    settings = Settings.from_environment(URL | {"NEXTBATCH_USER_BYTES": "1000"})
    assert (settings.user_bytes, settings.lease_seconds) == (1000, 10)
    assert "hunter2" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [("USER_BYTES", "lots"), ("LEASE_SECONDS", "0"), ("REDIS_URL", "localhost"), ("REDIS_URL", "")],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InvalidInputError, match=f"NEXTBATCH_{name}"):
        Settings.from_environment(URL | {f"NEXTBATCH_{name}": value})
