"""A whole tree: its nodes, with what is needed to read them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from ftree.conventions import OmitsUnsetOptions, Task
from ftree.tree.answers import Answer, Number, ObjectiveRecord
from ftree.tree.linear import Linear, columns_of
from ftree.tree.nodes import (
    Node,
    fold_nodes,
    lacks_risk,
    preorder,
    unchecked,
    with_children,
    with_summary,
)
from ftree.tree.questions import Grouping, Question
from ftree.tree.schema import Census, Feature, Label, Schema, check_costs, check_labels, plain

if TYPE_CHECKING:
    from ftree.tree.flat import FlatTree

T = TypeVar("T")
_AS_GROWN = "as grown"
USUAL = ObjectiveRecord()
"""The likeliest class, which errs by being wrong, or the mean, which errs by its square."""


@attrs.frozen(repr=False)
class Tree(OmitsUnsetOptions):
    """A decision tree, as an immutable value that compares, hashes, pickles and prints.

    Attributes:
        root: The top node.
        classes: The classes, in the order of the nodes' counts and of `predict_proba`. It is empty
            for a regression, and has a tuple for each of several targets.
        schema: The features and the targets. If left out, it is worked out from the splits.
        objective: A record of what the nodes' values and risks mean. It holds no code.

    Examples:
        >>> from ftree import Leaf, Summary, ThresholdSplit, Tree
        >>> cold, warm = Leaf(Summary(3, "no", (3, 0))), Leaf(Summary(2, "yes", (0, 2)))
        >>> root = ThresholdSplit("degrees", 15, cold, warm, Summary(5, "no", (3, 2), risk=2))
        >>> Tree(root, classes=("no", "yes")).schema.features
        (Feature(name='degrees', kind='number', levels=()),)
    """

    root: Node = attrs.field()
    classes: tuple[Any, ...] = attrs.field(default=(), converter=plain)
    schema: Schema = attrs.field()
    objective: ObjectiveRecord = attrs.field(default=USUAL, kw_only=True)

    @schema.default
    def _implied_schema(self) -> Schema:
        _check_root(self.root)
        features = [
            Feature(name) if levels is None else Feature(name, "nominal", levels)
            for name, levels in levels_asked(self.root).items()
        ]
        value = self.root.summary.value
        if isinstance(value, tuple):
            return Schema(features, [f"y{i}" for i in range(len(value))])
        return Schema(features)

    def __attrs_post_init__(self) -> None:
        _check_root(self.root)
        _check_targets(self)
        features = self.schema.by_name
        for node in preorder(self.root):
            self.answer.check(node.summary)
            for question in node.questions:
                for name in columns_of(question.feature):
                    _check_column(name, question, features)
        if any(lacks_risk(node.summary) for node in preorder(self.root)):
            self._settle_risks()

    def _settle_risks(self) -> None:
        """Count the mistakes where no risk was given. No other loss follows from a summary."""
        if not self.classes or self.objective.name != USUAL.name:
            object.__setattr__(self, "objective", attrs.evolve(self.objective, has_risks=False))
            return

        def counted(node: Node, children: list[Node]) -> Node:
            node = with_children(node, children)
            if lacks_risk(node.summary) and (risk := self.answer.mistakes(node.summary)):
                return with_summary(node, attrs.evolve(node.summary, risk=risk))
            return node

        object.__setattr__(self, "root", fold_nodes(self.root, counted))

    @cached_property
    def answer(self) -> Answer:
        """What kind of answer its nodes hold."""
        return Answer.of(self.schema, self.classes_by_target, self.objective)

    @cached_property
    def row_answer(self) -> Answer:
        """What kind of answer a row gets. It is the nodes' own, unless they hold lines."""
        return Answer((Number(),), self.schema.targets) if self.answer.regressors else self.answer

    def derived(self, make: Callable[["Tree"], T]) -> T:
        """Return `make(tree)`, made once. It must be read-only, and not refer to the tree."""
        if (result := self._derived.get(make)) is None:
            result = self._derived[make] = make(self)
        return result

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    @property
    def as_grown(self) -> "FlatTree | None":
        """The arrays that it was grown as, if it was. `root` is built from them when first read."""
        return self._derived.get(_AS_GROWN)

    if not TYPE_CHECKING:  # or a type checker would take any misspelt name for a real one

        def __getattr__(self, name):
            if name != "root" or self.as_grown is None:
                raise AttributeError(f"'Tree' object has no attribute {name!r}")
            object.__setattr__(self, "root", self.as_grown.nodes[0])
            return self.root

    def __reduce__(self) -> tuple[Any, ...]:
        if self.as_grown is None:
            return _as_it_was, (self.root, self.classes, self.schema, self.objective)
        return grown_tree, (self.as_grown, self.classes, self.objective)

    @property
    def task(self) -> Task:
        """Either "classification" or "regression"."""
        return "classification" if self.classes else "regression"

    @property
    def classes_by_target(self) -> tuple[tuple[Label, ...], ...]:
        """`classes` with an entry for each target, even when there is only one."""
        return (self.classes,) if self.classes and len(self.schema.targets) == 1 else self.classes

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        if self.as_grown is not None:
            return int((self.as_grown.width == 0).sum())
        return sum(not node.children for node in preorder(self.root))

    def __str__(self) -> str:
        from ftree.display import to_text

        return to_text(self)

    def _repr_svg_(self) -> str:
        from ftree.display import to_svg

        return to_svg(self)

    def _repr_html_(self) -> str | None:
        from ftree.display.svg import scrolling_picture

        return scrolling_picture(self)


def _as_it_was(*fields: Any) -> Tree:
    return unchecked(Tree)(*fields)


def grown_tree(flat: "FlatTree", classes: tuple[Any, ...], objective: ObjectiveRecord) -> Tree:
    """Return a tree whose nodes are built from its arrays when `root` is first read."""
    tree = object.__new__(Tree)
    for name, value in ("classes", classes), ("schema", flat.schema), ("objective", objective):
        object.__setattr__(tree, name, value)
    tree._derived[_AS_GROWN] = flat
    return tree


def rootless_tree(classes: tuple[Any, ...], schema: Schema, objective: ObjectiveRecord) -> Tree:
    """Check all of a tree but its nodes, and return it without any, to say what they must hold."""
    tree = unchecked(Tree)(None, classes, schema, objective)
    _check_targets(tree)
    if not all(tree.classes_by_target):
        raise ValueError(f"each target must have some classes, got {classes!r}")
    return tree


def trusted_tree(
    root: Node, classes: tuple[Any, ...], schema: Schema, objective: ObjectiveRecord
) -> Tree:
    """Return a tree of parts that are known to fit, keeping only the levels that it needs."""
    levelled = {feature.name for feature in schema.features if feature.levels}
    untested = levelled.copy()
    for question in questions_in(root):
        if not untested:
            break
        untested.discard(question.feature)
    if untested:
        schema = schema.with_levels_only_for(levelled - untested)
    return unchecked(Tree)(root, classes, schema, objective)


def with_root(tree: Tree, root: Node) -> Tree:
    """Return the tree with another root, which is trusted to fit: itself if that is its own."""
    return (
        tree if root is tree.root else trusted_tree(root, tree.classes, tree.schema, tree.objective)
    )


def with_census(tree: Tree, census: Census) -> Tree:
    """Return an equal tree that prints by this census. Nodes that are not built yet stay so."""
    schema = attrs.evolve(tree.schema, census=census)
    if tree.as_grown is not None and not tree.as_grown.is_built:
        return grown_tree(attrs.evolve(tree.as_grown, schema=schema), tree.classes, tree.objective)
    return unchecked(Tree)(tree.root, tree.classes, schema, tree.objective)


def questions_in(root: Node) -> Iterator[Question]:
    """Yield what every split and surrogate asks."""
    for node in preorder(root):
        yield from node.questions


def levels_asked(root: Node) -> dict[str, tuple[Label, ...] | None]:
    """Return the features that are asked about, with the levels in their groups, if any."""
    found: dict[str, dict[Label, None] | None] = {}
    for question in questions_in(root):
        for name in columns_of(question.feature):
            levels = found.setdefault(name, {} if isinstance(question, Grouping) else None)
            if levels is not None:
                levels.update(dict.fromkeys(question.levels()))
    return {name: None if levels is None else tuple(levels) for name, levels in found.items()}


def _check_root(root: object) -> None:
    if not isinstance(root, Node):
        raise TypeError(f"a tree's root must be a Leaf or a split, got {root!r}")


def _check_targets(tree: Tree) -> None:
    if not isinstance(tree.schema, Schema):
        raise TypeError(f"a tree's schema must be a Schema, got {tree.schema!r}")
    if not isinstance(tree.objective, ObjectiveRecord):
        raise TypeError(f"a tree's objective must be another tree's, got {tree.objective!r}")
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
    features = tree.schema.by_name
    for name in tree.objective.regressors:
        if name not in features or features[name].kind != "number":
            raise ValueError(f"the regressor {name!r} must be in the schema as a number; add it")


def _check_column(name: str, question: Question, features: Mapping[str, Feature]) -> None:
    if name not in features:
        raise ValueError(f"a split tests {name!r}, which is not in the schema; add it")
    feature = features[name]
    if isinstance(question.feature, Linear) and feature.kind != "number":
        raise ValueError(
            f"a Linear adds up numbers, but {name!r} is of the kind {feature.kind!r}; "
            "convert that column to numbers, or leave it out"
        )
    if feature.is_categorical != isinstance(question, Grouping):
        needs = "groups" if feature.is_categorical else "a threshold"
        raise ValueError(f"{name!r} is of the kind {feature.kind!r}, and needs {needs}")
    if strange := [level for level in question.levels() if level not in feature.codes]:
        raise ValueError(
            f"a split on {name!r} uses the level {strange[0]!r}, which is not in the schema; add it"
        )
