"""Decides what each column is for, where the user has not said."""

import re
from collections.abc import Mapping, Sequence

import pyarrow.compute as pc

from nextbatch_core.tables.cells import Array, matches
from nextbatch_core.tables.dates import is_date
from nextbatch_core.tables.names import OWN_PREFIX, Names, fold
from nextbatch_core.tables.numbers import Notation, is_missing, is_quantity
from nextbatch_core.tables.records import Column, Role, Roles
from nextbatch_strategies.arrays import Mask
from nextbatch_strategies.errors import InvalidInputError

FREE_TEXT = "free text: most rows differ"
NO_NAME = "has no name"
EMPTY = "has no values"
SOME_NUMBERS = "text, though some looks like numbers"

_MANY_VALUES = 20
_STATES = "available|pending|labeled|failed|excluded"
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|identifier)|id[ _.-].*|(.*[ _.-])?name|entry|sample|run|code|key"
    r"|candidate|(sample|run|entry|experiment)[ _]?(no\.?|nr\.?|number|#))|.*[a-z](ID|Id)"
)
_COUNTER_NAME = re.compile(rf"(?i:({OWN_PREFIX})*index|idx|row|no\.|nr\.?|#)")
_UNNAMED = re.compile(r"unnamed_\d+|Unnamed: \d+(\.\d+)?|__index_level_\d+__")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(name))


def needs_text(name: str, place: int, sample: Array) -> bool:
    """Whether a column of numerals may yet be an id or a row number, and so must keep its text."""
    if is_id_name(name) or is_unnamed(name) or _COUNTER_NAME.fullmatch(name):
        return True
    return place == 0 and sample.type == "string"


def named_options(roles: Roles) -> list[tuple[str, Role, str]]:
    """Each name that the user gave, with its role and the option that gave it."""
    options: list[tuple[Sequence[str | None], Role, str]] = [
        ([roles.id_column], Role.ID, "id_column"),
        ([roles.cost_column], Role.COST, "cost_column"),
        (roles.target, Role.TARGET, "target"),
        (roles.ignore, Role.IGNORED, "ignore"),
        (roles.number, Role.NUMBER, "number"),
        (roles.category, Role.CATEGORY, "category"),
        (roles.date, Role.DATE, "date"),
    ]
    return [
        (name, role, option)
        for names, role, option in options
        for name in names
        if name is not None
    ]


def stated_columns(roles: Roles, names: Sequence[str]) -> dict[str, Column]:
    present = Names(names)
    stated: dict[str, Column] = {}
    for given, role, option in named_options(roles):
        name = present.require(given, option)
        earlier = stated.setdefault(name, Column(name, role, f"named in {option}"))
        if earlier.role is not role:
            raise InvalidInputError(
                "conflicting_roles",
                f"Column {name!r} is {earlier.reason} and in {option}. Give it one role.",
            )
    return stated


def find_id(texts: Mapping[str, Array], first: str, notation: Notation) -> Column | None:
    """The best of the columns that could name the rows."""
    # A column called id is meant as one, so a repeat in it is a fault to report.
    for name, text in texts.items():
        if fold(name) == "id" and not is_missing(text).all():
            return Column(name, Role.ID, "its name")
    found = []
    for name, text in texts.items():
        if not _is_distinct(text):
            continue
        digits = matches(text, r"\d+")
        is_text = not _is_mostly(is_quantity(text) | is_date(text))
        if is_id_name(name) and (digits.all() or notation.parse(text)[1].any() or is_text):
            found.append((0, name, "its name, and every row differs"))
        elif name == first and digits.all() and matches(text, r"0\d\d+").any():
            found.append((1, name, "codes with leading zeros, and every row differs"))
        elif is_text and (is_unnamed(name) or (name == first and len(text) >= _MANY_VALUES)):
            found.append((1, name, "text, and every row differs"))
    if not found:
        return None
    _, name, reason = min(found, key=lambda candidate: candidate[0])
    return Column(name, Role.ID, reason)


def find_role(name: str, text: Array, notation: Notation) -> Column:
    """The role of a column that is not the id."""
    filled = text.filter(~is_missing(text))
    if not len(filled):
        return Column(name, Role.IGNORED, EMPTY)
    if reason := _bookkeeping(name, text):
        return Column(name, Role.IGNORED, reason)
    distinct = filled.unique()
    quantities = is_quantity(filled)
    # A few bad cells must not turn a column of numbers into categories: they are refused instead.
    numbers = ~notation.parse(filled)[1] if quantities.any() else quantities
    with_marks = matches(filled, r"[+-]?[\d.,]*\d[.,]\d{3}")
    if _is_mostly(numbers | (quantities & with_marks)) or (
        numbers.any() and _is_mostly(quantities)
    ):
        return Column(name, Role.NUMBER, "holds numbers")
    if _is_mostly(is_date(filled)):
        return Column(name, Role.DATE, "holds dates")
    if len(distinct) >= _MANY_VALUES and 2 * len(distinct) > len(filled):
        return Column(name, Role.IGNORED, FREE_TEXT)
    if quantities.any():
        return Column(name, Role.CATEGORY, SOME_NUMBERS)
    return Column(name, Role.CATEGORY, f"text with {len(distinct):,} different values")


def _bookkeeping(name: str, text: Array) -> str | None:
    numbered = is_unnamed(name) or is_id_name(name) or _COUNTER_NAME.fullmatch(name)
    if numbered and matches(text, r"\d+").all() and _is_distinct(text):
        return "numbers the rows"
    if is_unnamed(name):
        return NO_NAME
    if fold(name).replace(OWN_PREFIX, "") == "state" and matches(text, _STATES).all():
        return "the states of an exported pool"
    return None


def _is_distinct(text: Array) -> bool:
    return bool(pc.count_distinct(text).as_py() == len(text) and pc.min(text).as_py() != "")


def _is_mostly(flags: Mask) -> bool:
    return 2 * int(flags.sum()) >= len(flags)
