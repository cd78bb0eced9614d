"""A whole tree: its nodes, with what is needed to read them."""

import math
import reprlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

import attrs

from ftree.conventions import Task
from ftree.tree.nodes import Leaf, Node, Path, Split, Summary, preorder, unchecked
from ftree.tree.routes import Surrogate, Surrogates
from ftree.tree.schema import Feature, Label, Schema, check_costs, check_labels, plain


@attrs.frozen
class Tree:
    """A root, the classes in the order of its counts (none for regression), and a schema.

    A tree built by hand may leave out the schema, which is then read off its splits.

    >>> from ftree import Leaf, Summary, ThresholdSplit, Tree
    >>> cold, warm = Leaf(Summary(3, "no", (3, 0))), Leaf(Summary(2, "yes", (0, 2)))
    >>> root = ThresholdSplit("degrees", 15, cold, warm, Summary(5, "no", (3, 2), risk=2))
    >>> Tree(root, classes=("no", "yes")).schema.features
    (Feature(name='degrees', kind='number', levels=()),)
    """

    root: Node = attrs.field()
    classes: tuple[Any, ...] = attrs.field(default=(), converter=plain)
    schema: Schema = attrs.field()

    @schema.default
    def _implied_schema(self) -> Schema:
        _check_root(self.root)
        levels: dict[str, dict[Label, None] | None] = {}
        for test in chain.from_iterable(map(tests_of, preorder(self.root))):
            groups = getattr(test, "groups", None)
            found = levels.setdefault(test.feature, None if groups is None else {})
            if found is not None:
                found.update(dict.fromkeys(chain.from_iterable(groups or ())))
        features = [
            Feature(name) if found is None else Feature(name, "nominal", tuple(found))
            for name, found in levels.items()
        ]
        value = self.root.summary.value
        if isinstance(value, tuple):
            return Schema(features, [f"y{i}" for i in range(len(value))])
        return Schema(features)

    def __attrs_post_init__(self) -> None:
        _check_root(self.root)
        _check_targets(self)
        levels = {
            feature.name: set(feature.levels) if feature.is_categorical else None
            for feature in self.schema.features
        }
        classes, targets = self.classes_by_target, len(self.schema.targets)
        for node in preorder(self.root):
            _check_summary(node.summary, classes, targets)
            for test in tests_of(node):
                _check_test(test, levels)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def classes_by_target(self) -> tuple[tuple[Label, ...], ...]:
        """`classes` with an entry for each target, even when there is only one."""
        return (self.classes,) if self.classes and len(self.schema.targets) == 1 else self.classes

    @property
    def n_leaves(self) -> int:
        return sum(not node.children for node in preorder(self.root))

    def __str__(self) -> str:
        from ftree.display import to_text

        return to_text(self)

    def _repr_svg_(self) -> str:
        from ftree.display import to_svg

        return to_svg(self)


def walk(tree: Tree | Node) -> Iterator[tuple[Path, Node]]:
    """Yield `(path, node)` in pre-order. A path is a tuple of child positions."""
    if not isinstance(tree, Node):
        check_tree(tree)
    root = tree.root if isinstance(tree, Tree) else tree
    yield (), root
    # One list serves as every path in turn, so that memory grows only with the depth.
    path: list[int] = []
    families = [enumerate(root.children)]
    while families:
        step, node = next(families[-1], (0, None))
        if node is None:
            families.pop()
            continue
        path[len(families) - 1 :] = [step]
        yield tuple(path), node
        families.append(enumerate(node.children))


def trusted_tree(root: Node, classes: tuple[Any, ...], schema: Schema) -> Tree:
    """Return a tree of parts that are known to fit, keeping only the levels that it needs."""
    levelled = {feature.name for feature in schema.features if feature.levels}
    untested = levelled.copy()
    for node in preorder(root):
        if not untested:
            break
        untested.difference_update(test.feature for test in tests_of(node))
    if untested:
        schema = schema.with_levels_only_for(levelled - untested)
    return unchecked(Tree)(root, classes, schema)


def tests_of(node: Node) -> tuple[Split | Surrogate, ...]:
    """Return the tests that a node may apply to a row: its own, then its surrogates."""
    if isinstance(node, Leaf):
        return ()
    return (node, *node.missing.tests) if isinstance(node.missing, Surrogates) else (node,)


def tested_features(tree: Tree) -> dict[int, Feature]:
    """Return the features that a split or a surrogate tests, by their position in the schema."""
    check_tree(tree)
    tested = {test.feature for node in preorder(tree.root) for test in tests_of(node)}
    return {i: f for i, f in enumerate(tree.schema.features) if f.name in tested}


def check_tree(tree: object) -> None:
    if not isinstance(tree, Tree):
        raise TypeError(f"tree must be a Tree, as fit returns, got {reprlib.repr(tree)}")


def _check_root(root: object) -> None:
    if not isinstance(root, Node):
        raise TypeError(f"a tree's root must be a Leaf or a split, got {root!r}")


def _check_targets(tree: Tree) -> None:
    if not isinstance(tree.schema, Schema):
        raise TypeError(f"a tree's schema must be a Schema, got {tree.schema!r}")
    if not isinstance(tree.classes, tuple):
        raise TypeError(f"a tree's classes must be a sequence, got {tree.classes!r}")
    if tree.classes and len(tree.classes_by_target) != len(tree.schema.targets):
        raise ValueError(
            f"classes must have an entry for each of the targets {tree.schema.targets}, "
            f"got {tree.classes!r}"
        )
    for classes in tree.classes_by_target:
        check_labels("a target's classes", classes)
    if tree.schema.costs is not None:
        if len(tree.classes_by_target) != 1:
            raise ValueError("costs need exactly one target, with classes; leave them out")
        check_costs(tree.schema.costs, tree.classes)


def _check_summary(summary: Summary, classes: tuple[tuple[Label, ...], ...], targets: int) -> None:
    values, counts = summary.value, summary.counts
    if targets == 1:
        values, counts = (values,), (counts,)
    if not isinstance(values, tuple) or len(values) != targets:
        raise ValueError(f"a summary must have a value for each of {targets} targets: {summary}")
    if not classes:
        means = all(isinstance(mean, int | float) and math.isfinite(mean) for mean in values)
        if summary.counts or not means:
            raise ValueError(
                f"a tree without classes needs a finite mean and no counts at each node, got "
                f"{summary}; pass classes= for a classification tree"
            )
    elif len(counts) != targets or not all(map(_fits_classes, values, counts, classes)):
        raise ValueError(
            f"a summary needs one of the classes {classes[0] if targets == 1 else classes} "
            f"as its value and a count for each, got {summary}"
        )


def _fits_classes(value: object, counts: object, classes: tuple[Label, ...]) -> bool:
    flat = isinstance(counts, tuple) and len(counts) == len(classes) > 0
    return flat and value in classes and not isinstance(counts[0], tuple)  # type: ignore[index]


def _check_test(test: Split | Surrogate, levels: dict[str, set[Label] | None]) -> None:
    if test.feature not in levels:
        raise ValueError(f"a split tests {test.feature!r}, which is not in the schema; add it")
    known, groups = levels[test.feature], getattr(test, "groups", None)
    if (known is None) != (groups is None):
        needs = "numeric, and needs a threshold" if known is None else "of levels, and needs groups"
        raise ValueError(f"{test.feature!r} is {needs}, got a {type(test).__name__}")
    if groups and (strange := set(chain.from_iterable(groups)).difference(known or ())):
        raise ValueError(
            f"a split on {test.feature!r} uses the level {strange.pop()!r}, "
            "which is not in the schema; add it"
        )
