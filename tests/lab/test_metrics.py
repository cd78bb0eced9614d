import statistics
from functools import partial

import attrs
import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score

import ftree
from ftree import lab, objectives
from ftree.sklearn import TreeClassifier
from tests.lab.test_compare import Spy

X, Y = load_breast_cancer(return_X_y=True)
IRIS = load_iris(return_X_y=True)
FOLDS = StratifiedKFold(3)
RECIPES = {"tree": ftree.cart(max_depth=2, min_leaf=20), "guess": ftree.cart(max_depth=0)}


def compare(metric, data=(X, Y), **options):
    options = {"folds": FOLDS.split, "task": "classification"} | options
    return lab.compare(RECIPES, {"d": data}, metric=metric, **options)


def scores(result):
    return [trial.score for trial in result.trials if trial.recipe == "tree"]


@pytest.mark.parametrize(
    ("metric", "scorer", "data"),
    [
        (metrics.accuracy_score, "accuracy", (X, Y)),
        (metrics.f1_score, "f1", (X, Y)),
        (partial(metrics.f1_score, average="macro"), "f1_macro", IRIS),
        (metrics.matthews_corrcoef, "matthews_corrcoef", (X, Y)),
        (metrics.roc_auc_score, "roc_auc", (X, Y)),
        (partial(metrics.roc_auc_score, multi_class="ovr"), "roc_auc_ovr", IRIS),
        (metrics.average_precision_score, "average_precision", (X, Y)),
        (metrics.average_precision_score, "average_precision", (X, Y + 1)),
        (metrics.brier_score_loss, "neg_brier_score", (X, Y)),
        (metrics.log_loss, "neg_log_loss", (X, Y)),
        (metrics.log_loss, "neg_log_loss", IRIS),
        (metrics.top_k_accuracy_score, "top_k_accuracy", IRIS),
    ],
)
def test_scikit_learns_functions_give_its_own_figures_and_direction(metric, scorer, data):
    expected = cross_val_score(TreeClassifier(RECIPES["tree"]), *data, scoring=scorer, cv=FOLDS)
    result = compare(metric, data)
    assert scores(result) == pytest.approx(abs(expected))
    assert result.mean_rank == {"tree": 1, "guess": 2}
    by_name = compare(scorer, data)
    assert scores(by_name) == pytest.approx(expected)
    assert by_name.mean_rank == result.mean_rank


@pytest.mark.parametrize(
    "name", ["roc_auc_score", "average_precision_score", "brier_score_loss", "log_loss"]
)
def test_of_two_labels_in_words_the_last_is_positive(name):
    metric = getattr(metrics, name)
    in_words = compare(metric, (X, np.array(["no", "yes"])[Y]))
    assert scores(in_words) == pytest.approx(scores(compare(metric)))


def test_pos_label_chooses_the_class_whose_probability_is_given():
    chosen = compare(partial(metrics.average_precision_score, pos_label=0))
    flipped = compare(metrics.average_precision_score, (X, 1 - Y))
    assert scores(chosen) == pytest.approx(scores(flipped))


def test_a_function_asks_for_probabilities_by_its_parameters_name():
    own = compare(lambda y, y_proba: metrics.roc_auc_score(y, y_proba), higher_is_better=True)
    assert scores(own) == scores(compare(metrics.roc_auc_score))


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_a_functions_direction_is_the_one_given(higher_is_better):
    result = compare(lambda y, answers: np.mean(y != answers), higher_is_better=higher_is_better)
    assert result.mean_rank["guess"] == (1 if higher_is_better else 2)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (lambda y, p: abs(p.mean() - y.mean()), {}, "pass higher_is_better"),
        (lambda y, p: metrics.log_loss(y, p), {"higher_is_better": False}, "y_proba"),
        (metrics.log_loss, {"higher_is_better": True}, "lower is better"),
        ("accuracy", {"higher_is_better": False}, "higher is better"),
        ("accuracy", {"higher_is_better": "no"}, "must be one of"),
        (metrics.hinge_loss, {}, "margins"),
        ("roc_auk", {}, "did you mean 'roc_auc'"),
        ("c_index", {"task": "regression"}, "'concordance', 'loss'"),
        ("f1", {"data": IRIS}, "average"),
        ("roc_auc", {"task": "regression"}, "numbers|regress"),
        ("neg_log_loss", {"higher_is_better": False}, "higher is better"),
        ([], {}, "at least one"),
        (["auc", "auc"], {}, "name them in a dict"),
        (["auc", "brier"], {"higher_is_better": {"acu": True}}, "names 'acu'"),
        (metrics.roc_auc_score, {"data": IRIS}, "multi_class"),
        (partial(metrics.brier_score_loss, pos_label=7), {}, "pos_label"),
    ],
)
def test_a_metric_that_could_mislead_is_refused(metric, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(metric, **options)


def test_a_function_that_needs_answers_to_vary_is_not_refused():
    def correlation(truth, answers):
        return statistics.correlation(truth.tolist(), answers.tolist())

    assert min(scores(compare(correlation, higher_is_better=True))) > 0.7


@pytest.mark.parametrize("name", ["f1", "roc_auc", "average_precision", "neg_brier_score"])
def test_a_scorers_name_takes_the_last_of_two_words_as_positive(name):
    in_words = compare(name, (X, np.array(["no", "yes"])[Y]))
    assert scores(in_words) == pytest.approx(scores(compare(name)))


def test_a_scorer_of_ones_own_sees_the_labels_and_the_weights():
    data = X, np.array(["no", "yes"])[Y], {"weights": np.arange(len(Y)) % 3 + 1}
    scorer = compare(metrics.make_scorer(metrics.f1_score, pos_label="no"), data)
    assert scores(scorer) == scores(compare(partial(metrics.f1_score, pos_label="no"), data))


def test_a_scorer_of_numbers_is_negated_as_in_scikit_learn():
    theirs, ours = (compare(m, task="regression") for m in ("neg_mean_absolute_error", "mae"))
    assert scores(theirs) == pytest.approx(-np.array(scores(ours)))
    assert theirs.mean_rank == ours.mean_rank


def test_several_metrics_come_from_one_set_of_fits():
    def errors(truth, predicted):
        predicted -= truth  # in place, which the next metric must not see
        return abs(predicted).sum()

    spy, asked = Spy(), ["auc", errors, "log_loss", "f1"]
    plan = {"recipes": {"spy": spy, **RECIPES}, "datasets": {"d": (X, Y)}, "folds": 3}
    result = lab.compare(**plan, metric=asked, higher_is_better=False)
    assert len(spy.seen) == 3
    assert result.metrics == ("auc", "errors", "log_loss", "f1")
    for name, metric in zip(result.metrics, asked, strict=True):
        alone = lab.compare(**plan, metric=[metric], higher_is_better=name in ("auc", "f1"))
        assert result.by_metric(name) == alone
        assert [r["scores"][name] for r in result.records] == [t.score for t in alone.trials]
        assert f"Mean {name} " in result.to_latex()
    assert str(result).count("over the folds") == 4
    assert attrs.evolve(result, alpha=0.01).by_metric("f1").alpha == 0.01


def test_an_objective_as_the_metric_judges_recipes_with_different_losses():
    recipes = {q: ftree.cart(objective=objectives.quantiles(q), max_depth=0) for q in (0.1, 0.9)}
    asked = {"low": objectives.quantiles(0.1), "high": objectives.quantiles(0.9)}
    result = lab.compare(recipes, {"d": (X[:, 1:3], X[:, 0])}, metric=asked)
    assert result.mean_rank == {"0.1": 1, "0.9": 2}
    assert result.by_metric("high").mean_rank == {"0.1": 2, "0.9": 1}


def test_concordance_is_that_of_evaluate_on_each_fold_and_needs_survival():
    data, time = {"size": X[:, 0], "seen": Y}, X[:, 3]
    recipe = ftree.cart(objective=objectives.survival("seen"), max_depth=2)
    halves = np.arange(0, len(Y), 2), np.arange(1, len(Y), 2)
    train, test = ({name: cells[rows] for name, cells in data.items()} for rows in halves)
    expected = ftree.evaluate(ftree.fit(train, time[halves[0]], recipe), test, time[halves[1]])
    compare = partial(lab.compare, datasets={"d": (data, time)}, folds=lambda *_: [halves])
    (record,) = compare({"tree": recipe}, metric="concordance").records
    assert record["score"] == pytest.approx(expected.concordance)
    with pytest.raises(ValueError, match="concordance is for survival"):
        compare({"tree": ftree.cart()}, metric="concordance")
