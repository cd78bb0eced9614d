"""A tree as an SQL expression that nests only a few deep, however deep the tree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np

from ftree.conventions import TIE, Floats, check_choice
from ftree.export.sql_dialects import DIALECTS, NEVER, Column, Dialect, DialectName, number
from ftree.export.sql_forks import Fork, Forks, case
from ftree.tree import Classes, Feature, FlatTree, Label, Leaf, Tested, Tree, feature_of, flatten
from ftree.tree.flat import needed_features

Output: TypeAlias = Literal["prediction", "probabilities", "leaf"]

_NAME_BYTES = 63  # all that PostgreSQL keeps of a name
_LONGEST_NAME = _NAME_BYTES - 8  # leaves room for a number


def to_sql(
    tree: Tree,
    *,
    dialect: DialectName | None = None,
    output: Output = "prediction",
    label: Label | None = None,
    target: str | None = None,
    table: str | None = None,
) -> str:
    """Return SQL that gives a tree's answer for each row, for `SELECT {sql} FROM ...`.

    NULL, NaN and unseen levels follow the tree's route for missing values.

    A column must hold what it held in training. Numbers are compared as doubles, and dates to the
    microsecond; store those that had a time zone in a type that has one. Case, accents and trailing
    spaces count in levels, unless a column in DuckDB, PostgreSQL or Spark is declared to ignore
    them. Columns of bytes or durations are refused, as databases store those in different ways. A
    `Linear` that overflows is an error in PostgreSQL and MySQL, and one that underflows in the
    former.

    With no `dialect`, the first arms of the CASE never hold, and only raise errors. SQLite's
    "ESCAPE expression must be a single character" means that a column is absent or `COLLATE
    NOCASE`, or that a cell holds its column's name, or text that is no number or no ISO date in
    UTC. An absent column goes unnoticed there if its name is a number, a date or one of its own
    levels.

    Args:
        tree: The tree. Of a forest, pass one of its `trees`.
        dialect: The database: "sqlite", "duckdb", "postgres", "mysql" (also for MariaDB) or
            "spark". With None, one longer text serves the first three, and is an error on the rest.
        output: "prediction" equals `predict`, "probabilities" equals `predict_proba`, and "leaf"
            equals `apply`.
        label: With "probabilities", the one class whose probability is wanted.
        target: The name of one of several targets, or of one entry of a vector.
        table: The name or alias of a table, to put before each column's name.

    Returns:
        One expression. For "probabilities" with no `label`, it is a list with an expression for
        each of `tree.classes`, named `p_` and the class. Where a database could take two such names
        for one, they also get their positions, as in `p0_A` and `p1_a`.
    """
    check_choice("dialect", dialect, DIALECTS)
    check_choice("output", output, get_args(Output))
    if label is not None and output != "probabilities":
        raise ValueError('label picks the class of a probability; add output="probabilities"')
    writer = _Writer.of(tree, DIALECTS[dialect], table)
    answer = tree.row_answer
    if target is not None or not (answer.is_bare or output == "leaf"):
        what = "one entry of a vector" if answer.is_vector else "one target"
        check_choice(f"an SQL expression gives {what}, so target", target, answer.names)
    position = 0 if target is None else answer.names.index(target)
    match output:
        case "prediction":
            return writer.line() if tree.answer.regressors else writer.prediction(position)
        case "probabilities":
            return writer.probabilities(position, label)
        case "leaf":
            return writer.leaf()


@attrs.frozen
class _Writer:
    """Writes each output of one tree, in one dialect."""

    flat: FlatTree
    dialect: Dialect
    columns: dict[str, Column]
    forks: Forks
    guards: list[str]

    @classmethod
    def of(cls, tree: Tree, dialect: Dialect, table: str | None) -> "_Writer":
        flat = flatten(tree)
        features = needed_features(tree).values()
        _check_names([feature.name for feature in features], dialect)
        _check_contents(features)
        prefix = "" if table is None else dialect.name(table) + "."
        columns = {f.name: Column(prefix + dialect.name(f.name), f) for f in features}
        tested: dict[Tested, Column] = dict(columns.items())
        for linear in flat.linears.values():
            terms = [(columns[name].identifier, factor) for name, factor in linear.terms]
            tested[linear] = Column(dialect.sum_of(terms), feature_of(linear, tree.schema))
        forks = [None if isinstance(n, Leaf) else Fork.of(n, tested, dialect) for n in flat.nodes]
        guards = dialect.guards(list(columns.values()), qualified=table is not None)
        return cls(flat, dialect, columns, Forks(forks, flat.children), guards)

    def prediction(self, position: int) -> str:
        answer = self.flat.answer
        estimates = answer.split(self.flat.estimates)[position]
        if not isinstance(classes := answer.parts[position], Classes):
            return self._number(estimates[:, 0])
        labels = (answer.unpack(node.summary.value)[position] for node in self.flat.nodes)
        whole = self._whole(map(self.dialect.literal, labels))
        if self.forks.divides:
            whole = f"COALESCE({whole},\n{self._best_label(classes, classes.merits(estimates))})"
        return self.dialect.double(whole) if isinstance(classes.labels[0], float) else whole

    def probabilities(self, position: int, label: Label | None) -> str:
        answer = self.flat.answer
        if not (labels := answer.parts[position].labels):
            raise ValueError(
                "probabilities need a tree with classes, got one of numbers; export its prediction"
            )
        shares = dict(zip(labels, answer.split(self.flat.estimates)[position].T, strict=True))
        if label is not None:
            check_choice("label", label, labels)
            return self._number(shares[label])
        return ",\n".join(
            f"{self._number(own)} AS {self.dialect.name(name)}"
            for name, own in zip(_class_names(labels, self.dialect), shares.values(), strict=True)
        )

    def leaf(self) -> str:
        undivided = Forks(
            [fork and fork.undivided() for fork in self.forks.forks], self.flat.children
        )
        answers = map(str, self.flat.leaf_numbers.tolist())
        return attrs.evolve(self, forks=undivided)._whole(answers)

    def line(self) -> str:
        lines = self.flat.estimates
        whole = self._whole(self._on_line(list(map(number, line))) for line in lines.tolist())
        if self.forks.divides:
            mean = [f"({self.forks.weighted_sum(entry)})" for entry in lines.T]
            whole = f"COALESCE({whole},\n{self._on_line(mean)})"
        return self.dialect.double(whole)

    def _whole(self, answers: Iterable[str]) -> str:
        """Return the answer of the node where a row ends, or NULL for a row that is divided."""
        return case([(guard, "NULL") for guard in self.guards] + self.forks.arms(list(answers)))

    def _number(self, values: Floats) -> str:
        whole = self._whole(map(number, values.tolist()))
        if self.forks.divides:
            whole = f"COALESCE({whole},\n{self.forks.weighted_sum(values)})"
        return self.dialect.double(whole)

    def _on_line(self, entries: list[str]) -> str:
        """Return a line's value, from its intercept, slopes, and what missing regressors add."""
        terms = entries[:1]
        regressors = self.flat.answer.regressors
        for i, name in enumerate(regressors, start=1):
            if entries[i] != number(0.0):
                cell = self.columns[name].identifier
                when_missing = entries[i + len(regressors)]
                known = self.dialect.is_number(cell)
                value = self.dialect.double(cell)
                terms.append(
                    f"CASE WHEN {known} THEN {entries[i]} * {value} ELSE {when_missing} END"
                )
        return " + ".join(terms)

    def _best_label(self, classes: Classes, scores: Floats) -> str:
        """Return the label for a row that fractional routes divide among several leaves."""
        labels = list(map(self.dialect.literal, classes.labels))
        slack = 1 + TIE if (scores < 0).any() else 1 - TIE  # the first class wins a tie
        if len(labels) == 2 and np.allclose(scores.sum(1), 1, rtol=0, atol=1e-14):
            chance = self.forks.weighted_sum(scores[:, 0])
            half = number(slack / (1 + slack))
            return case([(f"{chance} >= {half}", labels[0]), (NEVER, labels[1])])
        if len(labels) <= 2:
            lead = self.forks.weighted_sum(scores[:, 0] - slack * scores[:, -1])
            return case([(f"{lead} >= 0", labels[0]), (NEVER, labels[-1])])
        if not self.dialect.nests_subqueries:  # each class has a little more slack than the next
            sums = [self.forks.weighted_sum(own * slack**i) for i, own in enumerate(scores.T)]
            return self.dialect.label_of_greatest(sums, labels)
        # A subquery names each class's sum, to write it only once. No column may have such a name.
        longest = max(len(column.identifier) for column in self.columns.values())
        names = [f"{'score':_<{min(longest, _LONGEST_NAME)}}{i}" for i in range(len(labels))]
        scored = ",\n  ".join(
            f"{self.forks.weighted_sum(own)} AS {name}"
            for own, name in zip(scores.T, names, strict=True)
        )
        wins = (
            " AND ".join(f"{name} >= {number(slack)} * {rival}" for rival in names[i + 1 :])
            for i, name in enumerate(names)
        )
        best = case(zip(wins, labels, strict=True))
        return f"(SELECT {best} FROM (SELECT\n  {scored}) AS scores)"


def _class_names(labels: Sequence[Label], dialect: Dialect) -> list[str]:
    """Name each class's column. The position comes first, where a cut at the end spares it."""
    kept = [
        f"p_{label}".encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore")
        for label in labels
    ]
    keys = [name.lower() if dialect.names_ignore_case else name for name in kept]
    uses = Counter(keys)
    return [
        f"p_{label}" if uses[key] == 1 else f"p{i}_{label}"
        for i, (label, key) in enumerate(zip(labels, keys, strict=True))
    ]


def _check_contents(features: Iterable[Feature]) -> None:
    """Refuse what a table may store in several ways, such as a duration in any unit."""
    for feature in features:
        if feature.read_from in ("bytes", "durations"):
            plain = "text" if feature.read_from == "bytes" else "numbers"
            raise ValueError(
                f"{feature.name!r} held {feature.read_from}, which databases store in different "
                f"ways; convert it to {plain} both there and before fitting, or use to_python"
            )


def _check_names(names: Sequence[str], dialect: Dialect) -> None:
    if "" in names:
        raise ValueError("SQL cannot name a column ''; rename it, or use to_python")
    seen: dict[bytes, str] = {}
    for name in names if dialect.names_ignore_case else ():
        if (twin := seen.setdefault(name.encode(errors="replace").lower(), name)) != name:
            raise ValueError(
                f"SQL takes {twin!r} and {name!r} for one column; rename one, or use to_python"
            )
