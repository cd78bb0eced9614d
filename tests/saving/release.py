"""Keep a file of each kind of model that a release saves, with the answers that it gives.

Run `python tests/saving/release.py VERSION` once, with that release installed. What it writes is
never edited, so a later release is judged by what the earlier one really did.
"""

import datetime as dt
import json
import sys
from pathlib import Path

import numpy as np

import ftree
from ftree import criteria, objectives, prune

SAVED = Path(__file__).parent / "saved"
FEATURES = "x", "z", "town"
SIZES = ["S", "M", "L", "XL"]
TIMES = [0, 0.5, 1, 2, 50]


def columns(seed, rows, towns):
    """Return a table in JSON's types, with gaps. `with_dates` makes it ready for use."""
    rng = np.random.default_rng(seed)
    x, z, town = rng.normal(size=rows), rng.normal(size=rows), rng.choice(towns, rows)
    size, flag = rng.integers(4, size=rows), rng.integers(2, size=rows)
    signal = x + (town == "Oslo") + rng.normal(size=rows) / 2
    day = (150 + 40 * signal + 30 * rng.normal(size=rows)).round()
    start = dt.datetime(2024, 1, 1)
    return {
        "x": [None if rng.random() < 0.1 else value for value in x.round(2).tolist()],
        "z": (z + x).round(2).tolist(),
        "town": [None if rng.random() < 0.1 else name for name in town.tolist()],
        "size": [SIZES[i] for i in size],
        "day": [(start + dt.timedelta(n)).isoformat() for n in day],
        "moment": [(start + dt.timedelta(n / 7)).isoformat() + "+02:00" for n in day],
        "kind": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])].tolist(),
        "fits": (size + rng.normal(size=rows) / 2 > 1.5).tolist(),
        "amount": np.exp(signal / 2).round(2).tolist(),
        "gain": (flag * 4 * (x > 0) + rng.normal(size=rows)).round(2).tolist(),
        "count": rng.poisson(np.exp(signal / 2)).tolist(),
        "flag": flag.tolist(),
        "chance": rng.uniform(0.3, 0.7, rows).round(2).tolist(),
        "span": rng.uniform(1, 2, rows).round(1).tolist(),
        "clinic": rng.integers(40, size=rows).tolist(),
    }


def with_dates(table):
    dates = {name: list(map(dt.datetime.fromisoformat, table[name])) for name in ("day", "moment")}
    return table | dates


def models(table):
    """Return each kind of model by name."""

    def fit(target, recipe, *others, features=FEATURES, **options):
        targets = [target] if isinstance(target, str) else target
        data = {name: table[name] for name in (*features, *others, *targets)}
        return ftree.fit(data, target, recipe, **options)

    def cart(*criterion, **settings):
        return ftree.cart(*criterion, max_depth=2, min_leaf=10, **settings)

    def causal(*propensity):
        return ftree.causal_tree("flag", *propensity, min_arm=6, max_depth=2, prune=None)

    own = ftree.Objective(
        estimate=lambda rows: [rows.y.min(), rows.y.max()],
        loss=lambda value, rows: np.abs(rows.y - value.mean()),
        names=["least", "most"],
        details=lambda rows: {"spread": rows.y.std()},
    )
    also_in_forests = {
        "classes": ("kind", cart()),
        "costs": ("kind", cart(costs=[[0, 1, 4], [2, 0, 1], [5, 3, 0]])),
        "surrogates": ("kind", cart(missing="surrogate")),
        "means": ("amount", cart(missing="fractional")),
        "two-labels": (["kind", "fits"], cart()),
        "quantiles": ("amount", cart(objective=objectives.quantiles([0.1, 0.5, 0.9]))),
        "lines": ("amount", cart(objective=objectives.linear(["x", "z"]))),
        "rates": ("count", cart(objective=objectives.poisson("span")), "span"),
        "survival": ("amount", cart(objective=objectives.survival("flag")), "flag"),
        "effects": ("gain", causal(), "flag"),
    }
    trees = {name: fit(*arguments) for name, arguments in also_in_forests.items()}
    forests = {
        f"forest-{name}": fit(target, ftree.forest(recipe, 3, columns=2), *others)
        for name, (target, recipe, *others) in also_in_forests.items()
    }
    shrink, lasting = prune.shrink(10), objectives.survival("flag", horizon=2)
    trees |= {
        "id3": fit("kind", ftree.id3(), features=["town", "size"]),
        "c45": fit("kind", ftree.c45(max_depth=2)),
        "ctree": fit("kind", ftree.ctree(max_depth=2)),
        "ctree-means": fit("amount", ftree.ctree(max_depth=2)),
        "default-classes": fit("kind", ftree.default(2)),
        "default-means": fit("amount", ftree.default(2)),
        "optimal": fit("kind", ftree.optimal(2)),
        "ordered": fit("fits", cart(), features=["size"], ordered={"size": SIZES}),
        "dates": fit("kind", cart(), features=["day"]),
        "zoned-dates": fit("kind", cart(), features=["moment"]),
        "weighted": fit("kind", cart(class_weights="balanced"), "span", weights="span"),
        "two-means": fit(["amount", "gain"], cart()),
        "monotonic": fit("amount", cart(monotonic={"x": 1})),
        "bins": fit("amount", cart(bins=8)),
        "honest": fit("amount", cart(prune=prune.honest())),
        "shrunk-classes": fit("kind", cart(prune=shrink)),
        "shrunk-means": fit("amount", cart(prune=shrink)),
        "shrunk-survival": fit("amount", cart(objective=lasting, prune=shrink), "flag"),
        "shrunk-effects": shrink(trees["effects"], None),
        "log-loss": fit("kind", cart(objective=objectives.probabilities())),
        "brier": fit("kind", cart(objective=objectives.probabilities("brier"))),
        "medians": fit("amount", cart(criteria.absolute_error)),
        "poisson-deviance": fit("amount", cart(criteria.poisson_gain)),
        "counts": fit("count", cart(objective=objectives.poisson())),
        "effects-groups": fit("gain", causal(), "flag", "clinic", groups="clinic"),
        "effects-propensity": fit("gain", causal("chance"), "flag", "chance"),
        "own-leaf": fit("amount", cart(leaf=lambda rows: rows.y.max())),
        "own-objective": fit("amount", cart(objective=own)),
    }
    return trees | forests | {"forest-by-hand": ftree.Forest([trees["classes"], trees["c45"]])}


def questions(model):
    """Name the functions that answer for a model."""
    is_forest = isinstance(model, ftree.Forest)
    applies = {
        "predict": True,
        "apply": True,
        "predict_proba": bool(model.classes),
        "predict_survival": model.objective.name == "survival",
        "predict_interval": model.objective.name == "effect" and not is_forest,
        "out_of_bag": is_forest and model.bagging is not None,
    }
    return [function for function, does in applies.items() if does]


def answer(model, function, tables):
    """Return what a function says of some new rows, or for `out_of_bag` of the first old ones."""
    rows = with_dates(tables["training" if function == "out_of_bag" else "new"])
    times = [TIMES] if function == "predict_survival" else []
    found = getattr(ftree, function)(model, rows, *times)
    return (np.hstack(found) if isinstance(found, tuple) else found)[:12].tolist()


def keep(version):
    (folder := SAVED / version).mkdir()
    towns = ["Lyon", "Oslo", "Pisa"]
    tables = {"training": columns(0, 160, towns), "new": columns(1, 12, towns)}
    lines = []
    for name, model in models(with_dates(tables["training"])).items():
        ftree.save(model, folder / f"{name}.json")
        answers = {function: answer(model, function, tables) for function in questions(model)}
        lines.append(f'"{name}": {json.dumps(answers)}')
    text = f'{{"tables": {json.dumps(tables)},\n"answers": {{\n' + ",\n".join(lines) + "\n}}\n"
    (folder / "answers.json").write_text(text)


if __name__ == "__main__":
    keep(*sys.argv[1:])
