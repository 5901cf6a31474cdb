"""The names of classes, from text, tables and JSON. What could name a class wrongly is refused."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

# The words of a header, the likeliest first.
_NAME_HEADINGS = (
    "displayname",
    "name",
    "classname",
    "labelname",
    "label",
    "class",
    "category",
    "description",
)
_INDEX_HEADINGS = ("index", "idx", "classindex", "classid", "labelid", "id")
_TABLE_KEYS = ("id2label", "label2id", "names", "labels", "classes")
_DELIMITERS = "\t;,|:="
_NUMBER = re.compile(r"\d{1,9}(\.0+)?|\d(\.\d+)?[eE]\+0\d")
# Blank lines, a spreadsheet's empty rows, rules and comments.
_NO_LABEL = re.compile(r"\s*|[-=,;|\t ]{3,}|# .+")
_LEADING_NUMBER = re.compile(r"[\[(<#]?(\d+)[.)\]>]?\s+(?:- )?(.+)")
_DIGITS = re.compile(r"\d{1,9}")
_WORDNET_ID = re.compile(r"^n\d{8}[\s,;:|]+(?=\S)")
_AS_JSON = "if the numbers belong to the names, give those as a JSON list"


class Labels(NamedTuple):
    """A blank line may be spacing or a class without a name. The model's number of classes tells which."""

    path: str
    readings: Sequence[list[str]]

    def for_classes(self, count: int) -> list[str] | None:
        return next((names for names in self.readings if len(names) == count), None)


class _Row(NamedTuple):
    place: str
    cells: list[str]

    def number(self, column: int) -> int | None:
        found = _NUMBER.fullmatch(self.cells[column]) if column < len(self.cells) else None
        return round(float(found[0])) if found else None

    @property
    def has_number(self) -> bool:
        return len(self.cells) > 1 and any(map(_NUMBER.fullmatch, self.cells))

    def column(self, headings: Sequence[str]) -> int | None:
        words = [re.sub(r"[\s_#:]|s\b", "", cell.lower()) for cell in self.cells]
        wanted = [re.sub(r"s\b", "", heading) for heading in headings]
        return next((words.index(word) for word in wanted if word in words), None)

    @property
    def is_header(self) -> bool:
        return not self.has_number and self.column(_NAME_HEADINGS) is not None


def _is_most(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) >= len(flags) and flags.count(True) > (not flags[-1])


def _classes(rows: Sequence[_Row], column: int) -> list[int]:
    """Each row's class. The numbers may come in any order, and start at 0 or at 1."""
    places: dict[int, str] = {}
    for row in rows:
        if (number := row.number(column)) is None:
            raise ValueError(f"{row.place} has no number, as the others do; {_AS_JSON}")
        if number in places:
            raise ValueError(f"{places[number]} and {row.place} both have the number {number}; {_AS_JSON}")
        places[number] = row.place
    first = int(0 not in places)
    for number in range(first, first + len(places)):
        if number not in places:
            raise ValueError(f"the labels are numbered, but none has the number {number}; {_AS_JSON}")
    return [number - first for number in places]


def _numbering(rows: Sequence[_Row], header: _Row | None) -> tuple[int | None, list[int]]:
    """The column that numbers the rows, if any does, and each row's class."""
    columns = [i for i in range(len(rows[-1].cells)) if _is_most([r.number(i) is not None for r in rows])]
    if header and (named := header.column(_INDEX_HEADINGS)) in columns:
        return named, _classes(rows, named)
    found, faults = {}, []
    for column in columns:
        try:
            found[column] = _classes(rows, column)
        except ValueError as error:
            faults.append(error)
    if faults and not found:
        raise faults[0]
    if len({*map(tuple, found.values())}) > 1:
        raise ValueError("two columns could be the classes' numbers; head the right one with 'index'")
    return next(iter(found.items()), (None, [*range(len(rows))]))


def _from_table(rows: list[_Row], joint: str) -> list[str]:
    """Titles and a header stand above the first row. Without a header, a name is all but the number."""
    start = next((index for index, row in enumerate(rows) if row.has_number), 0)
    header = next((row for row in rows[: start or None] if row.is_header), None)
    rows = rows[rows.index(header) + 1 if header else start :]
    if not rows:
        return []
    numbers, classes = _numbering(rows, header)
    column = None
    if header:
        column = _Row("", [cell * (i != numbers) for i, cell in enumerate(header.cells)]).column(
            _NAME_HEADINGS
        )
    names = {}
    for number, (_, cells) in zip(classes, rows, strict=True):
        # A name's own delimiters may be unquoted.
        if header and column is not None and len(cells) <= len(header.cells):
            names[number] = "".join(cells[column : column + 1])
        else:
            names[number] = joint.join(cell for i, cell in enumerate(cells) if i != numbers and cell)
    return [names[number] for number in sorted(names)]


def _cells(line: str, delimiter: str) -> list[str]:
    [cells] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _unquoted(name: str) -> str:
    """As a dictionary in Python or a spreadsheet's one column has it."""
    quoted = re.fullmatch(r"""(['"])(.*)\1,?""", name)
    return quoted[2] if quoted else name


def _from_lines(lines: dict[str, str]) -> list[str] | None:
    """None if the lines are no table."""
    for delimiter in _DELIMITERS:
        rows = [_Row(place, _cells(line, delimiter)) for place, line in lines.items()]
        is_headed = any(row.is_header and len(row.cells) == len(rows[-1].cells) > 1 for row in rows[:3])
        if is_headed or _is_most([row.has_number for row in rows]):
            return _from_table(rows, ", " if delimiter in ",\t" else f"{delimiter} ")
    leading = {place: _LEADING_NUMBER.fullmatch(line.strip()) for place, line in lines.items()}
    if _is_most([*map(bool, leading.values())]):
        # From 1, the numbers may also belong to the names, as in "1 star", so they stay.
        name = 2 if any(found and not int(found[1]) for found in leading.values()) else 0
        rows = [_Row(place, [found[1], found[name]] if found else [""]) for place, found in leading.items()]
        return _from_table(rows, "")
    _refuse_shuffled([*lines.values()])
    return None


def _refuse_shuffled(lines: Sequence[str]) -> None:
    """However they are written, first or last numbers that count the lines may be those of the classes."""
    if len({_DIGITS.sub("", line) for line in lines}) == 1:
        return  # As in "class_10", the number is the name.
    numbers = [found for line in lines if (found := _DIGITS.findall(line)) and not line.strip().isdigit()]
    for place in 0, -1:
        column = [int(found[place]) for found in numbers]
        is_count = column and sorted(column) == [*range(min(column), min(column) + len(column))]
        if len(column) >= len(lines) - 1 and is_count and column != sorted(column):
            raise ValueError(
                f"the lines hold numbers that are out of order; write each as in '0,name', or {_AS_JSON}"
            )


def _from_text(text: str) -> list[list[str]]:
    text = re.sub(r"\A\s*\{(.*)\}\s*\Z", r"\1", text, flags=re.DOTALL)
    every = text.rstrip().split("\n")
    lines = {f"line {n}": line for n, line in enumerate(every, 1) if not _NO_LABEL.fullmatch(line)}
    # An empty row of two columns is one delimiter, which elsewhere may be a character's name.
    rows = {place: line for place, line in lines.items() if line.strip(",; ")}
    if rows and (names := _from_lines(rows)) is not None:
        return [[*map(_unquoted, names)]]
    readings = [[_unquoted(line.strip()) for line in reading] for reading in (lines.values(), every)]
    if readings[0] and _Row("", readings[0][:1]).is_header:
        return [readings[0][1:]]
    return readings


def _from_json(table: Any) -> list[str]:
    def cells(entry: Any) -> list[str]:
        return [str(cell) for cell in (entry if isinstance(entry, list) else [entry])]

    if isinstance(table, dict):
        table = next((table[key] for key in _TABLE_KEYS if isinstance(table.get(key), dict | list)), table)
    if isinstance(table, dict):
        rows = [_Row(f"the entry {key!r}", [key, *cells(entry)]) for key, entry in table.items()]
        if not all(row.has_number for row in rows):
            raise ValueError("a table of labels must give each a number")
        return _from_table(rows, ", ")
    if not isinstance(table, list):
        raise ValueError("it must hold a list of labels, or a table of them by number")
    if table and all(isinstance(entry, dict) for entry in table):
        table = [[*table[0]], *([entry.get(key, "") for key in table[0]] for entry in table)]
        if not _Row("", table[0]).is_header:
            raise ValueError(f"its entries have the keys {table[0]}, and need a 'name'")
    if not any(isinstance(entry, list) for entry in table):
        return [*map(str, table)]
    return _from_table([_Row(f"entry {n}", cells(entry)) for n, entry in enumerate(table)], ", ")


def read(path: str) -> Labels:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if "\0" in text:
            raise UnicodeError
        readings = [_from_json(json.loads(text))] if path.lower().endswith(".json") else _from_text(text)
    except UnicodeError:
        raise ValueError(f"the labels in {path} are not UTF-8 text; save them as that") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read the labels in {path}: {error}") from None
    if not readings[0]:
        raise ValueError(f"{path} holds no labels")
    return Labels(path, [[_WORDNET_ID.sub("", name) for name in names] for names in readings])
