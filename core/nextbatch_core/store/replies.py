"""The answers kept for requests that carry an idempotency key."""

import hashlib
from dataclasses import dataclass

from nextbatch_core.store.transaction import Transaction, key

KEPT_SECONDS = 86400


@dataclass(frozen=True)
class Reply:
    """`request` is a digest of the request that it answered."""

    request: str
    status: int
    location: str | None
    body: bytes


def load(tx: Transaction, user: str, idempotency_key: str) -> Reply | None:
    return tx.get(_key(user, idempotency_key), "reply", Reply)


def save(tx: Transaction, user: str, idempotency_key: str, reply: Reply) -> None:
    name = _key(user, idempotency_key)
    tx.put(name, {"reply": reply})
    tx.write("EXPIRE", name, KEPT_SECONDS)


def _key(user: str, idempotency_key: str) -> str:
    return key("reply", user, hashlib.sha256(idempotency_key.encode()).hexdigest())
