"""The printed working, against sums done by hand on the rows."""

import math
import re
from itertools import pairwise

import numpy as np
import pytest

import ftree
from ftree import criteria, lab, split
from ftree.datasets import watermelon, weather


def read(account):
    """Return, by feature, its lines of the printed table as dicts."""
    header, *lines = account.working().table.split("\n")
    headings = list(re.finditer(r"\S+( \S+)*", header))
    found, own = {}, []
    for line in (line for line in lines if not line.endswith(".")):
        cells = {}
        for cell in re.finditer(r"\S+( \S+)*", line):
            (heading,) = (h for h in headings if cell.start() == h.start() or cell.end() == h.end())
            cells[heading[0]] = cell[0]
        own = found.setdefault(cells["feature"], []) if "feature" in cells else own
        own.append(cells)
    return found


def shows(cell, value):
    """Tell whether a cell is a value, rounded to the digits that it has."""
    last_digit = 10.0 ** -len(cell.partition(".")[2]) if "." in cell else 1e-3
    return abs(float(cell.replace(",", "")) - value) <= 0.501 * last_digit


def weight(rows):
    return sum(row["w"] for row in rows)


def count(rows, label):
    return weight([row for row in rows if row["y"] == label])


def bits(sizes):
    return -sum(size / sum(sizes) * math.log2(size / sum(sizes)) for size in sizes if size)


def entropy(rows):
    return bits([count(rows, label) for label in "pqr"])


def gini(rows):
    return 1 - sum((count(rows, label) / weight(rows)) ** 2 for label in "pqr")


def mean(rows):
    return sum(row["w"] * row["y"] for row in rows) / weight(rows)


def variance(rows):
    return sum(row["w"] * (row["y"] - mean(rows)) ** 2 for row in rows) / weight(rows)


def meets(value, branch):
    if value is None:
        return branch.endswith(("or missing", "is missing"))
    relation, _, bound = branch.removesuffix(" or missing").partition(" ")
    if relation in ("<=", ">"):
        return (value <= float(bound)) == (relation == "<=")
    return bound == "not missing" or value in bound.strip("{}").split(", ")


def random_rows(seed, gaps, numbers):
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(45):
        a, b, u, v = rng.integers(0, [3, 2, 9, 4]).tolist()
        y = a + u / 4 + rng.normal(0, 0.7)
        row = {"a": "efg"[a], "b": "hi"[b], "u": float(u), "v": float(v)}
        row = {name: None if rng.random() < gaps else value for name, value in row.items()}
        target = y if numbers else "pqr"[int(y > 1.5) + int(y > 2.7)]
        rows.append(row | {"y": target, "w": float(rng.choice([1, 1, 2, 0.5])) if seed else 1.0})
    return rows


@pytest.mark.parametrize(("seed", "gaps"), [(0, 0), (1, 0.15), (2, 0.3)])
@pytest.mark.parametrize(
    ("recipe", "impurity", "impurity_name", "gain_name"),
    [
        (ftree.id3(max_depth=3), entropy, "entropy", "gain"),
        (ftree.id3(max_depth=2, missing="best_side"), entropy, "entropy", "gain"),
        (ftree.c45(prune=None), entropy, "entropy", "gain"),
        (ftree.cart(max_depth=3), gini, "Gini", "Gini gain"),
        (ftree.cart(max_depth=1, missing="surrogate"), gini, "Gini", "Gini gain"),
        (ftree.cart(max_depth=3), variance, "variance", "variance reduction"),
        (ftree.cart(max_depth=2, missing="fractional"), variance, "variance", "variance reduction"),
    ],
)
def test_every_number_is_what_a_student_gets(
    recipe, impurity, impurity_name, gain_name, seed, gaps
):
    everyone = random_rows(seed, gaps, numbers=impurity is variance)
    data = {name: [row[name] for row in everyone] for name in everyone[0]}
    is_c45 = recipe == ftree.c45(prune=None)

    def check_part(line, rows):
        assert shows(line["rows"], weight(rows))
        if impurity is variance:
            assert shows(line["mean"], mean(rows))
        else:
            assert all(shows(line.get(label, "0"), count(rows, label)) for label in "pqr")
        assert line.get("branch") == "(missing)" or shows(line[impurity_name], impurity(rows))

    pending = [((), everyone)]
    for path, rows in pending:
        account = lab.why(data, "y", recipe, path, weights="w")
        if not account.node.children:
            assert path
            continue
        table = read(account)
        check_part(table.pop("(all rows)")[0], rows)
        gains, ratios, divisions = {}, {}, {}
        for name, lines in table.items():
            if "branch" not in (first := lines[0]):
                continue
            tests = [line["branch"] for line in lines if line["branch"][0] != "("]
            parts = [[row for row in rows if meets(row[name], test)] for test in tests]
            known = [row for part in parts for row in part]
            missing = [row for row in rows if not any(meets(row[name], test) for test in tests)]
            for line, part in zip(lines, parts + [known, missing] * bool(missing), strict=True):
                check_part(line, part)
            after = sum(weight(part) / weight(known) * impurity(part) for part in parts)
            gain = weight(known) / weight(rows) * (impurity(known) - after)
            assert shows(first[gain_name], gain)
            divisions[name] = parts, known, missing
            if is_c45 and name in "uv":
                least = max(2, 0.1 * weight(known) / 3) - 1e-9
                values = sorted({row[name] for row in known})
                left = [weight([r for r in known if r[name] <= low]) for low, _ in pairwise(values)]
                cuts = sum(least <= size <= weight(known) - least for size in left)
                gain -= math.log2(cuts) / weight(rows)
                assert first["cuts"] == str(cuts)
                assert shows(first["penalty"], math.log2(cuts) / weight(rows))
                assert shows(first["net gain"], gain)
                if gain <= 1e-12:
                    assert first["outcome"] == "net gain not above 0"
                    continue
            gains[name] = gain
            if is_c45:
                information = bits([*map(weight, parts), weight(missing)])
                ratios[name] = gain / information
                assert shows(first["split information"], information)
                assert shows(first["gain ratio"], ratios[name])
        scores = gains
        if is_c45:
            average = sum(gains.values()) / len(gains)
            assert shows(re.search(r"that average is (\S+)\.", str(account))[1], average)
            scores = {name: ratios[name] for name in gains if gains[name] >= average - 0.001}
            below = {name for name in gains if table[name][0].get("outcome") == "below average"}
            assert below == gains.keys() - scores.keys()
        winner = next(name for name in scores if scores[name] > max(scores.values()) - 1e-12)
        assert winner == account.node.feature
        assert table[winner][0]["outcome"] == "best"
        parts, known, missing = divisions[winner]
        steps = [i for i, child in enumerate(account.node.children) if child.summary.weight]
        for step, part in zip(steps, parts, strict=True):
            shared = [row | {"w": row["w"] * weight(part) / weight(known)} for row in missing]
            pending.append(((*path, step), part + shared))


def test_the_books_own_figures():
    table = read(lab.why(*weather(), ftree.c45()))
    assert table["(all rows)"][0]["entropy"] == "0.940"
    assert [table["outlook"][0][key] for key in ("gain", "gain ratio")] == ["0.247", "0.156"]
    melons = str(lab.why(*watermelon(), ftree.id3()))
    assert re.search(r"\(all rows\) +17 +9 +8 +0\.998\n", melons)
    assert re.search(r"\n纹理 .* 0\.381  best\n", melons)


def test_chinese_columns_line_up():
    lines = lab.why(*watermelon(), ftree.id3()).working().table.split("\n")
    header, *body = (re.sub("[一-鿿]", "##", line) for line in lines)
    end = header.index("entropy") + len("entropy")
    assert all(re.fullmatch(r" [01]\.\d{3}", line[end - 6 : end]) for line in body)


def test_a_users_impurity_is_shown_under_its_name():
    def error(p):
        return 1 - p.max(-1)

    table = read(lab.why(*weather(), ftree.id3(criteria.gain(error))))
    assert shows(table["(all rows)"][0]["error"], 5 / 14)
    assert shows(table["outlook"][0]["gain"], 1 / 14)


def test_a_criterion_with_no_impurity_has_counts_and_a_score():
    def gap(counts):
        return np.ptp(counts[..., 0] / np.maximum(counts.sum(-1), 1), axis=-1)

    high, normal = read(lab.why(*weather(), ftree.cart(gap)))["humidity"]
    assert (high["no"], normal["no"], "gain" in high) == ("4", "1", False)
    assert shows(high["score"], 3 / 7)


def test_the_gain_ratio_as_a_criterion_is_worked_out_too():
    first, *_ = read(lab.why(*weather(), ftree.id3(criteria.gain_ratio)))["outlook"]
    assert (first["gain"], first["split information"]) == ("0.247", "1.577")
    assert (first["gain ratio"], "score" in first) == ("0.156", False)


def test_a_users_stage_that_changes_the_scores_gets_a_column():
    def halve(c):
        return c.with_score(c.score / 2)

    stages = split.multiway(), split.score(criteria.information_gain), halve, split.best()
    first, *_ = read(lab.why(*weather(), ftree.Recipe(split.pipeline(*stages))))["outlook"]
    assert (first["gain"], first["halve"]) == ("0.247", "0.123")


def test_a_column_of_many_levels_is_cut_short_and_left_out_of_the_average():
    data = {"a": [f"\x1b{i // 2}" for i in range(80)], "b": [*"pq"] * 40, "y": [*"nnyy"] * 20}
    text = str(lab.why(data, "y", ftree.c45()))
    assert "… 10 more" in text
    assert "Over 1 split, that average is 0.000" in text
    assert "as the table has rows: a." in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "recipe",
    [
        ftree.default(),
        ftree.default(max_leaves=3),
        ftree.default(min_leaf=3, class_weights="balanced"),
        ftree.default(costs={"是": 3, "否": 1}),
    ],
)
@pytest.mark.parametrize("weights", [None, np.arange(17) % 3 + 1.5])
def test_the_default_on_a_small_table_is_explained_as_it_grew(recipe, weights):
    for path, node in ftree.walk(ftree.fit(*watermelon(), recipe, weights=weights)):
        account = lab.why(*watermelon(), recipe, path, weights=weights)
        assert account.node == node
        assert (account.reason == "split") == bool(node.children)
        assert not node.children or account[node.feature].dropped_by is None


def test_the_remarks_on_small_branches_and_many_levels_read_plainly():
    data = {"x": [1, 2, 3, 4, 5, 6], "kind": [*"ppqqrr"], "y": [*"aaabbb"]}
    assert "at least 1 row on each side" in str(lab.why(data, "y", ftree.c45(min_leaf=1)))
    assert "30% as many as the table has rows: kind." in str(lab.why(data, "y", ftree.c45()))
