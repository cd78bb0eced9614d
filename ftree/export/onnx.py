"""A tree or a forest as an ONNX model."""

import json
from typing import TYPE_CHECKING, Any, overload

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ftree.conventions import TIE, Floats, require
from ftree.data import Data, encode
from ftree.export.onnx_ensemble import FIRST_LEVEL, ensemble_of
from ftree.prediction.predictor import PoolPredictor, predictor_of
from ftree.tree import (
    Classes,
    Forest,
    Label,
    Leaf,
    Model,
    Node,
    Terms,
    Tree,
    flatten,
    fold,
    trees_of,
    with_children,
)
from ftree.tree.answers import Line
from ftree.tree.flat import needed_features

if TYPE_CHECKING:
    from onnx import ModelProto

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10  # of the release that brought these opsets; a later one shuts out older runtimes


def to_onnx(tree: Model) -> "ModelProto":
    """Return an ONNX model that equals `predict`, and `predict_proba` too for classes.

    Args:
        tree: A tree or a forest that sends each missing value down one branch, as `cart()` does.
            `route_missing_one_way` converts any other. A forest that pools must be of rates or of
            effects.

    Returns:
        A model for `onnx.save`. Its input `X[row, feature]` is float64, as `onnx_input` makes it.
        Its outputs are `label` and `probabilities`, or `value`, with `_0`, `_1`, ... after each
        name for several targets. A vector is one `value[row, entry]`.
    """
    graph = _Graph()
    offsets = [FIRST_LEVEL if feature.is_categorical else 0 for feature in tree.schema.features]
    cells = graph.step("Add", "X", graph.constant(np.array(offsets, np.float64)))
    nodes = [_last_node(graph, own, cells) for own in trees_of(tree)]
    estimates = _estimates(graph, tree, nodes)
    answer = tree.answer
    if answer.regressors:
        graph.output("value", _on_line(graph, tree, estimates), np.float64)
    elif answer.is_vector:
        graph.output("value", estimates, np.float64, answer.width)
    else:
        for i, (part, entries) in enumerate(zip(answer.parts, answer.entries, strict=True)):
            suffix = "" if answer.is_bare else f"_{i}"
            if not isinstance(part, Classes):
                graph.output(f"value{suffix}", graph.columns(estimates, entries.start), np.float64)
                continue
            shares = graph.columns(estimates, np.arange(entries.start, entries.stop))
            if isinstance(tree, Forest):
                choice = _choice(graph, part, shares)
            else:  # a node has a label of its own, which need not be the likeliest
                choice = graph.look_up(flatten(tree).choices[:, i], nodes[0])
            labels = np.array(part.labels, _label_type(part.labels))
            graph.output(f"label{suffix}", graph.look_up(labels, choice), labels.dtype)
            graph.output(f"probabilities{suffix}", shares, np.float64, part.width)
    tested = {feature.name for feature in needed_features(tree).values()}
    about = {
        "features": list(map(attrs.asdict, tree.schema.with_levels_only_for(tested).features)),
        "targets": tree.schema.targets,
        "classes": tree.classes,
        **({"entries": tree.answer.names} if tree.row_answer.is_vector else {}),
    }
    return graph.model(len(tree.schema.features), about)


def onnx_input(tree: Model, data: Data) -> Floats:
    """Return any table that `predict` accepts as the input `X` of `to_onnx(tree)`.

    Args:
        tree: The tree or forest that was exported.
        data: The rows to predict.

    Returns:
        An array with a column for each of `tree.schema.features`: numbers, dates as seconds since
        1970 in UTC, or positions in the feature's levels. NaN is missing.
    """
    needed = list(needed_features(tree))
    encoded, _ = encode(tree.schema, data, needed)
    x = np.full(encoded.shape, np.nan)
    x[:, needed] = encoded[:, needed]
    return x


@overload
def route_missing_one_way(tree: Tree) -> Tree: ...
@overload
def route_missing_one_way(tree: Forest) -> Forest: ...
def route_missing_one_way(tree: Model) -> Model:
    """Return a tree or a forest that sends each split's missing values to one child, as ONNX needs.

    That child is the surrogates' last resort, or else the heaviest. Only rows with a missing value
    or a level in none of a split's groups can get another answer. A forest loses its out-of-bag
    estimates if only surrogates read some column.

    Args:
        tree: A tree or a forest, with any routes for missing values.
    """
    trees = [attrs.evolve(own, root=fold(own, _rerouted)) for own in trees_of(tree)]
    if isinstance(tree, Tree):
        return trees[0]
    # The bagging knows its rows by the columns that are read, which surrogates may have added to.
    same_columns = needed_features(Forest(trees)) == needed_features(tree)
    return Forest(
        trees, bagging=tree.bagging if same_columns or tree.pool else None, pool=tree.pool
    )


def _rerouted(node: Node, children: list[Node]) -> Node:
    node = with_children(node, children)
    if isinstance(node, Leaf) or isinstance(node.missing, int):
        return node
    if not isinstance(child := node.last_resort, int):
        child = max(range(len(children)), key=lambda i: children[i].summary.weight)
    return attrs.evolve(node, missing=child)


class _Graph:
    """Collects the steps of a model. Each returns the name of its result; the input is "X"."""

    def __init__(self) -> None:
        self._onnx = require("onnx", "to_onnx")
        self._steps: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []

    def step(self, operator: str, *inputs: str, **settings: Any) -> str:
        name = f"{operator}_{len(self._steps)}"
        tensor = self._onnx.numpy_helper.from_array
        settings = {k: tensor(v) if isinstance(v, np.ndarray) else v for k, v in settings.items()}
        self._steps.append(self._onnx.helper.make_node(operator, inputs, [name], **settings))
        return name

    def constant(self, values: ArrayLike) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def look_up(self, table: ArrayLike, positions: str) -> str:
        return self.step("Gather", self.constant(table), positions)

    def columns(self, matrix: str, positions: ArrayLike) -> str:
        return self.step("Gather", matrix, self.constant(np.asarray(positions, np.int64)), axis=1)

    def cast(self, values: str, dtype: Any) -> str:
        return self.step("Cast", values, to=self._type(dtype))

    def output(self, name: str, values: str, dtype: Any, *width: int) -> None:
        self._steps.append(self._onnx.helper.make_node("Identity", [values], [name]))
        self._outputs.append(self._by_row(name, dtype, *width))

    def model(self, features: int, about: dict[str, Any]) -> "ModelProto":
        helper = self._onnx.helper
        rows = self._by_row("X", np.float64, features)
        model: ModelProto = helper.make_model(
            helper.make_graph(self._steps, "tree", [rows], self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="ftree",
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
        return model

    def _by_row(self, name: str, dtype: Any, *width: int) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *width])

    def _type(self, dtype: Any) -> Any:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _last_node(graph: _Graph, tree: Tree, cells: str) -> str:
    """Find the number of each row's leaf, by which its answers are looked up.

    With answers in the leaves, onnxruntime merges equal leaves and can misroute a missing value.
    """
    if terms := flatten(tree).terms:
        cells = graph.step("Concat", cells, _sums(graph, terms), axis=1)
    found = graph.step("TreeEnsemble", cells, domain="ai.onnx.ml", **ensemble_of(tree))
    return graph.columns(graph.cast(found, np.int64), 0)


def _sums(graph: _Graph, terms: Terms) -> str:
    """Return `[row, sum]`, a term at a time, as a product of matrices would round another way.

    A last term of 0 fills up the shorter sums. It also keeps the coefficients from being a single
    number, which onnxruntime would drop if it were 1 as a float32.
    """
    with_zero = graph.step("Pad", "X", graph.constant([0, 0, 0, 1]))
    cells = graph.columns(with_zero, np.append(terms.columns, -1))
    products = graph.step("Mul", cells, graph.constant(np.append(terms.coefficients, 0.0)))
    (splits,) = terms.sizes.nonzero()
    starts, sizes = terms.starts[splits], terms.sizes[splits]
    total = graph.columns(products, starts)
    for i in range(1, sizes.max()):
        term = graph.columns(products, np.where(i < sizes, starts + i, -1))
        total = graph.step("Add", total, term)
    return total


def _estimates(graph: _Graph, model: Model, nodes: list[str]) -> str:
    if not isinstance(predictor := predictor_of(model), PoolPredictor):
        return _mean(graph, [flatten(tree).estimates for tree in trees_of(model)], nodes)
    digest, rows = predictor.digest()
    if digest.rule != "ratio":
        raise ValueError(
            f"to_onnx cannot take a forest that pools its rows for {model.objective.name!r}, as "
            "each leaf would need a whole distribution; use to_python"
        )
    amounts = _mean(graph, [digest.amounts[own] for own in rows], nodes)
    return graph.step("Div", graph.columns(amounts, [0]), graph.columns(amounts, [1]))


def _mean(graph: _Graph, by_node: list[Floats], nodes: list[str]) -> str:
    total, *others = map(graph.look_up, by_node, nodes)
    for estimates in others:
        total = graph.step("Add", total, estimates)
    return graph.step("Div", total, graph.constant(float(len(nodes)))) if others else total


def _choice(graph: _Graph, classes: Classes, shares: str) -> str:
    """Do what `Classes.choose` does: take the first class that is tied with the best."""
    merits = shares
    if classes.prices is not None:
        merits = graph.step("MatMul", shares, graph.constant(-classes.prices))
    top = graph.step("ReduceMax", merits, graph.constant([1]))
    # Not top times 1 - TIE: onnxruntime drops a factor that is 1 as a float32.
    slack = graph.step("Mul", graph.step("Abs", top), graph.constant(TIE))
    tied = graph.step("GreaterOrEqual", merits, graph.step("Sub", top, slack))
    return graph.step("ArgMax", graph.cast(tied, np.int32), axis=1, keepdims=0)


def _on_line(graph: _Graph, model: Model, estimates: str) -> str:
    """Do what `Line.at` does."""
    places = Line.of(np.arange(model.answer.width))
    intercept, slopes, when_missing = (graph.columns(estimates, own) for own in places)
    x = graph.columns("X", [model.schema.positions[name] for name in model.answer.regressors])
    zero = graph.constant(0.0)
    level = graph.step("Equal", slopes, zero)  # 0 times an infinity is NaN
    known = graph.step("Where", level, zero, graph.step("Mul", slopes, x))
    terms = graph.step("Where", graph.step("IsNaN", x), when_missing, known)
    total = graph.step("ReduceSum", terms, graph.constant([1]), keepdims=0)
    return graph.step("Add", intercept, total)


def _label_type(classes: tuple[Label, ...]) -> Any:
    if all(isinstance(label, str) for label in classes):
        return object
    labels = np.array(classes)
    if labels.dtype.kind not in "biuf" or labels.tolist() != list(classes):
        raise ValueError(f"no ONNX type holds the classes {classes}; fit on text, or use to_python")
    return labels.dtype
