"""What a request can reach of the application that serves it."""

from flask import current_app

from nextbatch_core.store.connection import Store


def store() -> Store:
    found: Store = current_app.extensions["nextbatch.store"]
    return found
