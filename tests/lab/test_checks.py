import numpy as np
import pytest

from ftree import criteria, lab
from ftree.criteria import gain, gini


@pytest.mark.parametrize(
    ("impurity", "broken"),
    [
        (criteria.entropy, []),
        (criteria.misclassification, []),
        (criteria.renyi(3), ["concave"]),
        (criteria.ordinal_gini, ["greatest_when_uniform", "symmetric"]),
        (lambda p: -(p * np.log2(p)).sum(-1), ["finite"]),
        (lambda p: gini(p) + 1, ["zero_when_pure"]),
        (lambda p: 1 - (p * p).sum(), ["batch"]),
        (lambda p: gini(p) * p.ndim, ["batch"]),
        (lambda p: p.no_such_method(), ["finite"]),
    ],
)
def test_an_impurity_breaks_just_the_laws_that_it_should(impurity, broken):
    report = lab.check_impurity(impurity, examples=40)
    assert list(report.broken) == broken
    assert bool(report) == (not broken)
    assert all(f"{law}: f(" in str(report) for law in broken)


@pytest.mark.parametrize(
    ("criterion", "broken"),
    [
        (criteria.gain_ratio, []),
        (criteria.variance_gain, []),
        (criteria.poisson_gain, []),
        (gain(lambda p: gini(p) ** 2), ["concave"]),
        (gain(criteria.ordinal_gini), ["symmetric"]),
        (lambda n: criteria.gini_gain(n) - 1, ["zero_when_pure"]),
        (lambda n: criteria.gini_gain(n) * n[..., 0, :].sum(-1), ["branch_order"]),
        (lambda n: criteria.gini_gain(n) * n.sum(), ["batch"]),
        (lambda n: criteria.gini_gain(n) / n.sum(-2).min(-1), ["finite"]),
    ],
)
def test_a_criterion_breaks_just_the_laws_that_it_should(criterion, broken):
    assert list(lab.check_criterion(criterion, examples=30).broken) == broken


def test_a_counterexample_is_small_and_true():
    renyi = criteria.renyi(2)  # concave for two classes, and only slightly dented for more
    middle, one, other = np.array(lab.check_impurity(renyi).broken["concave"].inputs)
    assert len(middle) == 3
    assert middle == pytest.approx((one + other) / 2)
    assert renyi(middle) < (renyi(one) + renyi(other)) / 2


def test_a_criterion_for_two_classes_and_branches_is_tried_on_those():
    report = lab.check_criterion(criteria.kolmogorov_smirnov, examples=20)
    assert report
    assert "two classes only" in str(report)
    assert "two branches only" in str(report)
    assert "finite" in lab.check_criterion(criteria.hellinger, classes=3, examples=5).broken


def test_fractions_are_tried_unless_the_criterion_needs_whole_counts():
    def whole_only(counts):
        return np.where((counts % 1).any((-2, -1)), np.nan, 0)

    assert list(lab.check_criterion(whole_only, examples=30).broken) == ["finite"]
    assert lab.check_criterion(whole_only, whole=True, examples=30)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lab.check_impurity(criteria.gini_gain), "use check_criterion"),
        (lambda: lab.check_impurity(criteria.tsallis), r"call it, as tsallis\(...\)"),
        (lambda: lab.check_criterion(criteria.absolute_error), "function of sums"),
        (lambda: lab.check_impurity(gini, classes=1), "classes"),
        (lambda: lab.check_impurity(gini, examples=0), "examples"),
    ],
)
def test_what_cannot_be_checked_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
