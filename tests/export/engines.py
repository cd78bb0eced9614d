"""Ways to run an exported tree, and to hold its answers against `predict`."""

import datetime as dt
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
from onnx.reference import ReferenceEvaluator

import ftree
from tests.probes import rows_of

DUCKDB = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def by_target(tree, run):
    targets = tree.objective.names if tree.objective.gives == "vector" else tree.schema.targets
    answers = [run(ftree.to_sql(tree, target=target)) for target in targets]
    return answers[0] if len(answers) == 1 else list(zip(*answers, strict=True))


def in_sqlite(tree, data):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in data)
    rows = [
        [str(cell) if isinstance(cell, dt.date) else cell for cell in row]
        for row in zip(*data.values(), strict=True)
    ]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE t ({names})")
        db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(data))})", rows)
        return by_target(tree, lambda sql: [a for (a,) in db.execute(f"SELECT {sql} FROM t")])


def in_duckdb(tree, data):
    columns = {"row number": range(len(next(iter(data.values()))))}
    for feature in tree.schema.features:
        if feature.is_categorical:
            kind = ARROW_TYPES[type(next(iter(feature.levels), ""))]
        else:
            kind = pa.timestamp("us") if feature.kind == "date" else pa.float64()
        columns[feature.name] = pa.array(data[feature.name], kind)
    DUCKDB.register("given", pa.table(columns))
    DUCKDB.execute("CREATE OR REPLACE TABLE t AS FROM given")
    query = 'SELECT {} FROM t ORDER BY "row number"'
    return by_target(tree, lambda sql: [a for (a,) in DUCKDB.sql(query.format(sql)).fetchall()])


def module_of(tree):
    exec(ftree.to_python(tree), module := {})
    return module


def in_python(tree, data):
    return list(map(module_of(tree)["predict"], rows_of(data)))


def onnx_outputs(tree, data):
    model = ftree.to_onnx(tree)
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {"X": ftree.onnx_input(tree, data)})
    return {output.name: r for output, r in zip(session.get_outputs(), results, strict=True)}


def in_onnx(tree, data):
    return _answers(onnx_outputs(tree, data))


def in_onnx_reference(tree, data):
    evaluator = ReferenceEvaluator(ftree.to_onnx(tree))
    results = evaluator.run(None, {"X": ftree.onnx_input(tree, data)})
    return _answers(dict(zip(evaluator.output_names, results, strict=True)))


def _answers(outputs):
    answers = [result.tolist() for name, result in outputs.items() if "prob" not in name]
    return answers[0] if len(answers) == 1 else list(zip(*answers, strict=True))


def check(engine, tree, data):
    got, expected = engine(tree, data), ftree.predict(tree, data)
    if tree.classes:
        assert np.array(got, object).tolist() == expected.tolist()
    else:
        np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-12)


ENGINES = [in_sqlite, in_duckdb, in_python]
