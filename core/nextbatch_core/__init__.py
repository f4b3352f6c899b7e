"""Tables, the rules of a pool, and the store that keeps both."""

from importlib.metadata import version

VERSION = version("nextbatch")
