"""Names, literals and comparisons that mean in each database just what they mean in a tree.

sqlglot is not used. It translates syntax, and what goes wrong here is meaning: it leaves `<> 'NaN'`
and a comparison of text as they are, although MySQL reads the first as `<> 0` and ignores case in
the second. Those rules would still be written here, and they are most of this file.
"""

import datetime as dt
import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from ftree.tree import Feature, Label

DialectName: TypeAlias = Literal["sqlite", "duckdb", "postgres", "mysql", "spark"]

NEVER = "1 = 0"

_EPOCH = dt.datetime(1970, 1, 1)
_FIRST_SECOND = (dt.datetime.min - _EPOCH).total_seconds()
_END_OF_TIME = (dt.datetime.max - _EPOCH).total_seconds()
_TINY = 2.0**-600
_HUGE = 2.0**53  # from here on an integer must be rounded to a double, as it is for a tree
_DATE_LEVEL = re.compile(r"\d{4}-\d\d-\d\d(T[\d:]+(\.(?P<fraction>\d+))?)?")
_NUMBER_OR_DATE = re.compile(r"-?(\d[-+.:\deTZ ]*|Inf)")


class Column(NamedTuple):
    identifier: str
    feature: Feature


class Sides(NamedTuple):
    """The conditions for `<= threshold`, for `> threshold`, and for either. NaN meets none."""

    below: str
    above: str
    known: str


class Dialect:
    """What most databases share. Each subclass holds one's departures from it."""

    name_quote = '"'
    names_ignore_case = True
    nests_subqueries = True  # whether a subquery in a FROM can read the outer query's row
    second_digits = 6  # how finely it tells times apart

    def name(self, name: str) -> str:
        return _quoted(name, self.name_quote)

    def text(self, text: str) -> str:
        return _quoted(text, "'")

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, int):
            return str(value).upper()
        return self.infinity("-" if value < 0 else "") if math.isinf(value) else number(value)

    def infinity(self, sign: str) -> str:
        return f"{sign}9e999"

    def guards(self, columns: Sequence[Column], *, qualified: bool) -> list[str]:
        """Return conditions that never hold, but fail where the answer would be wrong."""
        return []

    def double(self, value: str) -> str:
        """Return a number as a double, unless meeting a literal of `number` makes it one."""
        return value

    def sum_of(self, terms: Sequence[tuple[str, float]]) -> str:
        """Return columns times their coefficients, added in order. Even a 1 makes a double."""
        products = (f"{number(factor)} * {self.operand(column)}" for column, factor in terms)
        first, *others = products
        signed = (f" - {own[1:]}" if own.startswith("-") else f" + {own}" for own in others)
        return f"({first}{''.join(signed)})"

    def operand(self, column: str) -> str:
        """Return a column for arithmetic, in which whatever is missing must stay so."""
        return self.double(column)

    def exact_text(self, column: str) -> str:
        """Return a column in a form in which case, accents and trailing spaces count."""
        return column

    def among(self, column: Column, levels: Sequence[Label]) -> str:
        if not levels:
            return NEVER
        if column.feature.read_from in ("dates", "zoned dates"):
            return self.among_dates(column, [self._date_of(level, column) for level in levels])
        cell = column.identifier
        listed = ", ".join(map(self.literal, levels))
        if isinstance(levels[0], str):
            cell = self.exact_text(cell)
        elif isinstance(levels[0], float):
            cell = self.double(cell)
        return f"{cell} = {listed}" if len(levels) == 1 else f"{cell} IN ({listed})"

    def among_dates(self, column: Column, dates: Sequence[dt.datetime]) -> str:
        return f"{self.as_moment(column.identifier)} IN ({', '.join(map(self.moment, dates))})"

    def _date_of(self, level: Label, column: Column) -> dt.datetime:
        """A level is one spelling of a date, and the database may hold another."""
        spelled = _DATE_LEVEL.fullmatch(str(level))
        if not spelled or len(spelled["fraction"] or "") > self.second_digits:
            raise ValueError(
                f"the level {level!r} of {column.feature.name!r} is no date that this database "
                "can match; round the dates before fitting, or use to_python"
            )
        zone = dt.UTC if column.feature.read_from == "zoned dates" else None
        return dt.datetime.fromisoformat(spelled[0]).replace(tzinfo=zone)

    def sides(self, column: Column, threshold: float) -> Sides:
        cell = column.identifier
        if column.feature.kind != "date":
            known = self.is_number(cell)
            if threshold == math.inf:
                return Sides(known, NEVER, known)
            return Sides(*self.number_sides(cell, threshold), known)
        known = self.is_date(cell)
        if not _FIRST_SECOND <= threshold < _END_OF_TIME:
            return Sides(known, NEVER, known) if threshold > 0 else Sides(NEVER, known, known)
        last = _last_moment(threshold).replace(tzinfo=dt.UTC if column.feature.zoned else None)
        return Sides(*self.date_sides(cell, last), known)

    def is_number(self, column: str) -> str:
        return f"{self.double(column)} <> 'NaN'"

    def number_sides(self, column: str, threshold: float) -> tuple[str, str]:
        cell, cut = self.double(column), self.threshold(threshold)
        # Databases that have NaN put it above every number.
        return f"{cell} <= {cut}", f"{cell} > {cut} AND {self.is_number(column)}"

    def threshold(self, value: float) -> str:
        return self.literal(value)

    def is_date(self, column: str) -> str:
        return f"{column} IS NOT NULL"

    def date_sides(self, column: str, last: dt.datetime) -> tuple[str, str]:
        cell, cut = self.as_moment(column), self.moment(last)
        return f"{cell} <= {cut}", f"{cell} > {cut}"

    def as_moment(self, column: str) -> str:
        return column

    def moment(self, moment: dt.datetime) -> str:
        return f"{'TIMESTAMPTZ' if moment.tzinfo else 'TIMESTAMP'} '{moment}'"

    def label_of_greatest(self, scores: Sequence[str], labels: Sequence[str]) -> str:
        """Return the label that goes with the first of the greatest scores, with no subquery."""
        listed = ",\n  ".join(scores)
        pairs = zip(scores[:-1], labels[:-1], strict=True)
        whens = "".join(f"\n  WHEN {score} THEN {label}" for score, label in pairs)
        return f"CASE GREATEST({listed}){whens}\n  ELSE {labels[-1]}\nEND"


class Portable(Dialect):
    """One text for SQLite, DuckDB and PostgreSQL, which MySQL, MariaDB and Spark refuse."""

    def guards(self, columns: Sequence[Column], *, qualified: bool) -> list[str]:
        """Fail where there is no type TEXT, and where SQLite would give a wrong answer.

        It reads a quoted name that matches no column as a string, and stray text as the number 0.
        Standard SQL cannot raise an error, but an escape of several characters is one. Engines that
        check names and types themselves take '1' for 1, and so skip SQLite's checks.
        """
        absent = [
            f"{cell} || '' = {self.text(feature.name)}"
            for cell, feature in columns
            if feature.name not in map(str, feature.levels)
            and not _NUMBER_OR_DATE.fullmatch(feature.name)
            and not qualified
        ]
        malformed = [
            _is_no_utc_date(cell) if feature.kind == "date" else f"{self.double(cell)} <> {cell}"
            for cell, feature in columns
            if not feature.is_categorical
        ]
        caseless = [
            _ignores_case(cell)
            for cell, feature in columns
            if any(isinstance(level, str) for level in feature.levels)
        ]
        faults = {
            "a column is absent": absent,
            "a cell is no number or date": malformed,
            "a column ignores case": caseless,
        }
        return ["CAST('' AS TEXT) = 'for MySQL or Spark, export with a dialect'"] + [
            f"1 <> '1' AND TRUE IN ({', '.join(signs)})\n    AND '' LIKE '' ESCAPE '{fault}'"
            for fault, signs in faults.items()
            if signs
        ]

    def double(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE PRECISION)"

    def infinity(self, sign: str) -> str:
        """SQLite reads only the first spelling, and PostgreSQL only the second."""
        return self.double(f"CASE WHEN 1 <> '1' THEN '{sign}9e999' ELSE '{sign}Infinity' END")

    def among_dates(self, column: Column, dates: Sequence[dt.datetime]) -> str:
        raise ValueError(
            f"the levels of {column.feature.name!r} are dates, which databases match in different "
            'ways; name yours, as in dialect="sqlite"'
        )

    def date_sides(self, column: str, last: dt.datetime) -> tuple[str, str]:
        day, time = last.date(), f"{last:%H:%M:%S.%f}+00:00"
        # Widen the column, or DuckDB would round the literal to the column's unit.
        moment = f"COALESCE({column}, CAST(NULL AS TIMESTAMP))"
        # In SQLite a date is text, and a time after a T sorts later than any time after a space.
        with_t = f"{moment} BETWEEN '{day}T00:00' AND '{day}T{time}'"
        below = f"({moment} <= '{day} {time}' OR {with_t})"
        return below, f"NOT {below}"


class SQLite(Dialect):
    name_quote = "`"  # a name in double quotes that matches no column is read as a string
    second_digits = 3

    def exact_text(self, column: str) -> str:
        return f"{column} COLLATE BINARY"

    def operand(self, column: str) -> str:
        return f"CASE WHEN {self.is_number(column)} THEN {column} END"  # or text would be 0

    def threshold(self, value: float) -> str:
        """The cast makes SQLite read '2.5' as a number. Other text stays above all, like NaN."""
        return f"CAST({self.literal(value)} AS REAL)"

    def is_number(self, column: str) -> str:
        return f"{column} <= {self.threshold(math.inf)}"

    def number_sides(self, column: str, threshold: float) -> tuple[str, str]:
        if abs(threshold) < _HUGE:
            return super().number_sides(column, threshold)
        cell, cut = f"CAST({column} AS REAL)", self.literal(threshold)
        known = self.is_number(column)
        return f"{cell} <= {cut} AND {known}", f"{cell} > {cut} AND {known}"

    def is_date(self, column: str) -> str:
        return f"julianday({column}) IS NOT NULL"

    def as_moment(self, column: str) -> str:
        return f"julianday({column})"

    def moment(self, moment: dt.datetime) -> str:
        return f"julianday('{moment.isoformat(' ', 'milliseconds')}')"


class DuckDB(Dialect):
    def is_number(self, column: str) -> str:
        return f"NOT isnan({column})"


class Postgres(Dialect):
    names_ignore_case = False

    def text(self, text: str) -> str:
        """After an E, a backslash does not depend on standard_conforming_strings."""
        prefix = "E" if "\\" in text else ""
        return prefix + super().text(text.replace("\\", "\\\\"))

    def double(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE PRECISION)"  # here even 1e0 is a decimal

    def infinity(self, sign: str) -> str:
        return self.double(f"'{sign}Infinity'")


class MySQL(Dialect):
    """For MariaDB too. Neither has NaN or an infinity."""

    name_quote = "`"
    nests_subqueries = False

    def text(self, text: str) -> str:
        """Spell out a backslash, which depends on sql_mode, and a return, which `mysql` drops."""
        pieces = [
            f"CHAR({ord(piece)} USING ascii)" if piece in ("\\", "\r") else _quoted(piece, "'")
            for piece in re.split(r"([\\\r])", text)
        ]
        return pieces[0] if len(pieces) == 1 else f"CONCAT({', '.join(pieces)})"

    def infinity(self, sign: str) -> str:
        raise ValueError(f"MySQL cannot hold the level or class {sign}inf; rename it")

    def exact_text(self, column: str) -> str:
        # MySQL and MariaDB share no collation in which trailing spaces count.
        return f"CAST(CONVERT({column} USING utf8mb4) AS BINARY)"

    def is_number(self, column: str) -> str:
        return f"{column} IS NOT NULL"

    def number_sides(self, column: str, threshold: float) -> tuple[str, str]:
        if threshold == -math.inf:
            return NEVER, self.is_number(column)
        cell = column if abs(threshold) < _HUGE else f"{column} + 0e0"
        return f"{cell} <= {number(threshold)}", f"{cell} > {number(threshold)}"

    def moment(self, moment: dt.datetime) -> str:
        """A TIMESTAMP column is compared as the session's clock shows it."""
        clock = f"TIMESTAMP '{moment.replace(tzinfo=None)}'"
        return f"CONVERT_TZ({clock}, '+00:00', @@time_zone)" if moment.tzinfo else clock


class Spark(Dialect):
    """Spark replaces `${...}` with a setting before it parses a query, even within quotes."""

    name_quote = "`"
    nests_subqueries = False

    def name(self, name: str) -> str:
        if "${" in name:
            raise ValueError(f"Spark reads the ${{ in the name {name!r} as a variable; rename it")
        return super().name(name)

    def text(self, text: str) -> str:
        return super().text(
            text.replace("\\", "\\\\").replace("'", r"\u0027").replace("${", r"$\{")
        )

    def is_number(self, column: str) -> str:
        return f"{column} <> double('NaN')"  # isnan(NULL) is false, and not NULL

    def infinity(self, sign: str) -> str:
        return f"double('{sign}Infinity')"

    def moment(self, moment: dt.datetime) -> str:
        return f"TIMESTAMP '{moment}'"

    def label_of_greatest(self, scores: Sequence[str], labels: Sequence[str]) -> str:
        """Spark would copy a CASE's subject into each of its arms, and be slow to plan that."""
        ranked = ",\n  ".join(
            f"struct(double({score}) AS score, {-i} AS rank, {label} AS label)"
            for i, (score, label) in enumerate(zip(scores, labels, strict=True))
        )
        return f"GREATEST({ranked}).label"


DIALECTS: dict[DialectName | None, Dialect] = {
    None: Portable(),
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgres": Postgres(),
    "mysql": MySQL(),
    "spark": Spark(),
}


@lru_cache(4096)
def number(value: float) -> str:
    """Return a literal that reads back as this very double, which is finite.

    Without an exponent most databases read a decimal. SQLite can misround a literal that lies about
    halfway between two doubles, and the tiniest ones, so those are written another way.
    """
    if 0 < abs(value) < _TINY:
        # PostgreSQL multiplies these as decimals, so the scale gets more digits than it needs.
        return f"({number(value / _TINY)} * {_TINY:.24e})"
    text = repr(value)
    if abs(Decimal(text) - Decimal(value)) > Decimal(math.ulp(math.nextafter(value, 0)) * 0.4):
        text = f"{value:.17e}"
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def _quoted(text: str, quote: str) -> str:
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise ValueError(f"SQL cannot hold the text {text!r}; rename it, or use to_python")
    return quote + text.replace(quote, 2 * quote) + quote


def _last_moment(threshold: float) -> dt.datetime:
    """Return the last microsecond that is not past a threshold, in seconds since 1970."""
    second = math.floor(threshold)
    micro = bisect_right(range(10**6), threshold, key=lambda micro: second + micro / 1e6) - 1
    return _EPOCH + dt.timedelta(seconds=second, microseconds=micro)


def _ignores_case(column: str) -> str:
    """In SQLite a cast keeps a column's collation, and a function's result has none."""
    text = f"CAST({column} AS TEXT)"
    return f"{text} = UPPER({text}) AND {text} = LOWER({text}) AND UPPER({text}) <> LOWER({text})"


def _is_no_utc_date(column: str) -> str:
    """Dates are compared as text, which holds only for ISO 8601 with no offset from UTC."""
    text = f"{column} || ''"
    has_offset = f"({text} LIKE '%:%+%' OR {text} LIKE '%:%-%') AND {text} NOT LIKE '%+00:00'"
    return f"{text} NOT LIKE '____-__-__%' OR {has_offset}"
