"""The saved login: a token for each service that was logged in to, and which was the last."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec
import platformdirs

from nextbatch_core.errors import UnauthorizedError


@dataclass(frozen=True)
class _Saved:
    url: str | None = None
    tokens: dict[str, str] = field(default_factory=dict)


def find_login(url: str | None, token: str | None) -> tuple[str, str]:
    """What is given, else the environment, else what is saved.

    A saved token goes only to the address that it was saved for.
    """
    url, token = url or os.environ.get("NEXTBATCH_URL"), token or os.environ.get("NEXTBATCH_TOKEN")
    saved = _Saved() if url and token else _load()
    url = (url or saved.url or "").rstrip("/")
    if not url or not (token := token or saved.tokens.get(url)):
        raise UnauthorizedError(
            "not_logged_in",
            f"You are not logged in{f' to {url}' if url else ''}. Run `nextbatch serve` or "
            "`nextbatch login URL`, or set NEXTBATCH_URL and NEXTBATCH_TOKEN.",
        )
    return url, token.strip()


def save_login(url: str, token: str) -> None:
    saved = _Saved(url, {**_load().tokens, url: token})
    _path().parent.mkdir(parents=True, exist_ok=True)
    write_secret(_path(), json.dumps(asdict(saved), indent=2))


def is_logged_in_elsewhere(token: str) -> bool:
    saved = _load()
    return saved.url is not None and saved.tokens.get(saved.url) != token


def write_secret(path: Path, text: str) -> None:
    """Write a file that only its owner can ever read, whole or not at all."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as draft:
        draft.write(text + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def _load() -> _Saved:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=_Saved)
    except FileNotFoundError:
        return _Saved()
    except msgspec.DecodeError as error:
        detail = f"{_path()} is damaged: {error}. Delete it and log in again."
        raise UnauthorizedError("not_logged_in", detail) from None


def _path() -> Path:
    return platformdirs.user_config_path("nextbatch") / "login.json"
