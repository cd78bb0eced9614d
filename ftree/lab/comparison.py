"""What `compare` found: the records, and the ranks, tests and tables that follow from them."""

from functools import cached_property
from itertools import combinations
from operator import attrgetter
from typing import Any

import attrs
import numpy as np
import toolz

from ftree.conventions import Floats, Range, check_choice
from ftree.data.notices import counted
from ftree.display import tables
from ftree.display.tables import Bold
from ftree.display.wording import amount, figure, printable
from ftree.lab import hypothesis_tests
from ftree.lab.hypothesis_tests import settled
from ftree.lab.pictures import Picture, critical_difference


@attrs.frozen
class Trial:
    """One fit. Its `size` is in leaves, or None for a baseline. Equality ignores its `time`."""

    dataset: str
    recipe: str
    repeat: int
    fold: int
    train_rows: int
    test_rows: int
    score: float | None = None
    size: int | None = None
    time: float | None = attrs.field(default=None, eq=False)
    error: str | None = None


@attrs.frozen
class Difference:
    """A test of two recipes, of which `first` has the better mean rank.

    The outcomes are those of `first`, over data sets, or over folds if there is only one.
    """

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    p_value: float
    adjusted_p: float
    significant: bool


@attrs.frozen(repr=False)
class Comparison:
    """The result of `compare`. It prints as Markdown, and a notebook shows its picture.

    A recipe that fails on any fold of a data set ranks last there, and is left out of the tests.
    A data set on which every recipe fails counts for nothing.

    Args:
        trials: One for each fit, with its score or its error.
        metric: The name of what the scores measure.
        higher_is_better: The direction of the metric.
        alpha: The level of the tests. `attrs.evolve(result, alpha=0.01)` changes it.
        others: The same fits by each further metric, which `by_metric` returns.
    """

    trials: tuple[Trial, ...]
    metric: str
    higher_is_better: bool = True
    alpha: float = attrs.field(default=0.05, validator=Range(0, 1, open_low=True, open_high=True))
    others: tuple["Comparison", ...] = attrs.field(default=(), kw_only=True)

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names of the metrics. The ranks, the tests and the picture are by the first."""
        return tuple(each.metric for each in (self, *self.others))

    @cached_property
    def recipes(self) -> tuple[str, ...]:
        """The names of the recipes and baselines, in the order given."""
        return tuple(dict.fromkeys(trial.recipe for trial in self.trials))

    @cached_property
    def datasets(self) -> tuple[str, ...]:
        """The names of the data sets, in the order given."""
        return tuple(dict.fromkeys(trial.dataset for trial in self.trials))

    @property
    def records(self) -> list[dict[str, Any]]:
        """A dict for each fit, ready for a data frame or JSON.

        With several metrics it also has `scores`, by the name of each.
        """
        records = [attrs.asdict(trial) for trial in self.trials]
        for i, record in enumerate(records if self.others else ()):
            record["scores"] = {each.metric: each.trials[i].score for each in (self, *self.others)}
        return records

    @property
    def mean_rank(self) -> dict[str, float]:
        """Each recipe's rank by mean score, from 1 for the best, averaged over the data sets."""
        ranks = hypothesis_tests.ranks(self._merits if len(self._merits) else self._means)
        return dict(zip(self.recipes, ranks.mean(0).tolist(), strict=True))

    @property
    def failures(self) -> tuple[str, ...]:
        """A line for each recipe and data set with a failed fit, giving the first error."""
        return tuple(
            printable(
                f"{recipe} failed on {name} in {len(errors)} of {len(all_)} fits: {errors[0]}"
            )
            for (name, recipe), all_ in self._trials_of.items()
            if (errors := [trial.error for trial in all_ if trial.error])
        )

    @cached_property
    def friedman_p(self) -> float | None:
        """The p-value of Friedman's test, which needs several data sets and three recipes."""
        merits = self._merits[:, list(map(self.recipes.index, self._tested))]
        sets, recipes = merits.shape
        return hypothesis_tests.friedman(merits) if sets > 1 and recipes > 2 else None

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        """A test of each pair of recipes. None is significant unless Friedman's test is."""
        pairs = combinations(self._tested, 2)
        tests = [self._test(first, second) for first, second in pairs]
        adjusted = hypothesis_tests.holm(np.array([test.p_value for test in tests])).tolist()
        any_differ = self.friedman_p is None or self.friedman_p < self.alpha
        return tuple(
            attrs.evolve(test, adjusted_p=p, significant=any_differ and p < self.alpha)
            for test, p in zip(tests, adjusted, strict=True)
        )

    def by_metric(self, name: str) -> "Comparison":
        """Return the same fits ranked and tested by one metric alone.

        Args:
            name: One of `metrics`.
        """
        check_choice("the metric", name, self.metrics)
        chosen = (self, *self.others)[self.metrics.index(name)]
        return attrs.evolve(chosen, alpha=self.alpha, others=())

    def by_size(self) -> "Comparison":
        """Return the same fits ranked by their leaves, the fewer the better. Baselines drop out."""
        baselines = {t.recipe for t in self.trials if t.size is None and not t.error}
        trials = tuple(
            attrs.evolve(t, score=t.size) for t in self.trials if t.recipe not in baselines
        )
        if not trials:
            raise ValueError("by_size counts leaves, and baselines have none; add a recipe")
        return Comparison(trials, "leaves", higher_is_better=False, alpha=self.alpha)

    def to_markdown(self) -> str:
        """Return the mean scores, the tests and any failures, for each metric in turn."""
        parts = [tables.markdown_text(self._caption()), tables.markdown(self._score_rows())]
        if self.differences:
            parts += [self._method(), tables.markdown(self._difference_rows())]
        if self.failures:
            parts.append("\n".join(f"- {tables.markdown_text(line)}" for line in self.failures))
        return "\n\n".join([*parts, *(self.by_metric(m).to_markdown() for m in self.metrics[1:])])

    def to_latex(self) -> str:
        """Return the mean scores and the tests as `tabular` environments, which need no package."""
        parts = [f"% {self._caption()}\n{tables.latex(self._score_rows(), len(self.datasets))}"]
        if self.differences:
            parts.append(f"% {self._method()}\n{tables.latex(self._difference_rows())}")
        parts += [f"% {line}" for line in self.failures]
        return "\n\n".join([*parts, *(self.by_metric(m).to_latex() for m in self.metrics[1:])])

    def to_svg(self) -> Picture:
        """Return the critical-difference picture. A bar joins recipes of which no two differ."""
        ranks = self.mean_rank
        alike = {(d.first, d.second) for d in self.differences if not d.significant}
        failed = {trial.recipe for trial in self.trials if trial.error}.difference(self._tested)
        sets = counted(len(self._merits), "data set")
        title = f"Mean rank by {printable(self.metric)} on {sets}"
        note = f"A bar joins recipes with no significant difference at {self.alpha:g}."
        return critical_difference(ranks, alike, failed, title, note)

    def __str__(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        ranks = {name: round(rank, 2) for name, rank in self.mean_rank.items()}
        return f"<Comparison of {len(self.trials)} fits, with mean ranks {ranks}>"

    def _repr_svg_(self) -> str:
        return str(self.to_svg())

    @cached_property
    def _trials_of(self) -> dict[tuple[str, str], list[Trial]]:
        return dict(toolz.groupby(attrgetter("dataset", "recipe"), self.trials))

    def _folds(self, field: str, dataset: str) -> Floats:
        """Return `[recipe, fold]`, which is NaN where a fit failed."""
        each = (self._trials_of[dataset, recipe] for recipe in self.recipes)
        return np.array([[getattr(trial, field) for trial in own] for own in each], float)

    @cached_property
    def _means(self) -> Floats:
        return np.array([self._folds("score", dataset).mean(1) for dataset in self.datasets])

    @property
    def _sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @cached_property
    def _scored(self) -> np.ndarray:
        """Mark the data sets on which some recipe has a score."""
        return np.asarray(~np.isnan(self._means).all(1))

    @cached_property
    def _merits(self) -> Floats:
        """`[data set, recipe]` for those data sets, higher being better."""
        return self._sign * settled(self._means[self._scored])

    @cached_property
    def _tested(self) -> list[str]:
        """The recipes with a score on all those data sets, best first."""
        whole = ~np.isnan(self._merits).any(0) & self._scored.any()
        return sorted(np.array(self.recipes, object)[whole], key=self.mean_rank.__getitem__)

    def _test(self, first: str, second: str) -> Difference:
        """Test a pair as if it were the only one."""
        several = len(self._merits) > 1
        only = self.datasets[self._scored.argmax()]
        scores = self._means[self._scored].T if several else self._folds("score", only)
        ours, theirs = (self._sign * scores[self.recipes.index(name)] for name in (first, second))
        gaps = np.where(settled(ours) == settled(theirs), 0, settled(ours - theirs))
        if several:
            p = hypothesis_tests.wilcoxon(gaps)
        else:
            ratio = self._folds("test_rows", only).sum() / self._folds("train_rows", only).sum()
            p = hypothesis_tests.corrected_t(gaps, ratio)
        return Difference(
            first=first,
            second=second,
            wins=int((gaps > 0).sum()),
            ties=int((gaps == 0).sum()),
            losses=int((gaps < 0).sum()),
            p_value=p,
            adjusted_p=p,
            significant=p < self.alpha,
        )

    def _caption(self) -> str:
        direction = "higher" if self.higher_is_better else "lower"
        return f"Mean {printable(self.metric)} over the folds; {direction} is better."

    def _method(self) -> str:
        test = "Wilcoxon signed-rank" if len(self._merits) > 1 else "Corrected resampled t"
        before = "" if self.friedman_p is None else f"Friedman test: p = {self.friedman_p:.3g}. "
        return f"{before}{test} tests with Holm's correction, at level {self.alpha:g}:"

    def _score_rows(self) -> list[list[str]]:
        rows = [["data set", *self.recipes]]
        for name, means in zip(self.datasets, self._means, strict=True):
            top = hypothesis_tests.ranks(self._sign * settled(means[None]))[0]
            texts = ["failed" if np.isnan(mean) else _score(mean) for mean in means]
            best = (top == top.min()) & ~np.isnan(means)
            rows.append([name, *(Bold(c) if b else c for c, b in zip(texts, best, strict=True))])
        rows.append(["mean rank", *(f"{rank:.2f}" for rank in self.mean_rank.values())])
        sizes, times = ["mean leaves"], ["median ms"]  # a process's first fit loads the engine
        for recipe in self.recipes:
            done = [(t.size, t.time) for t in self.trials if t.recipe == recipe and not t.error]
            size, seconds = np.array(done, float).reshape(-1, 2).T
            sizes.append(amount(size.mean()) if done and not np.isnan(size).any() else "")
            times.append(amount(1000 * float(np.median(seconds))) if done else "")
        return [*rows, sizes, times]

    def _difference_rows(self) -> list[list[str]]:
        return [["pair", "won-tied-lost", "p", "adjusted p", "significant"]] + [
            [
                f"{d.first} vs {d.second}",
                f"{d.wins}-{d.ties}-{d.losses}",
                f"{d.p_value:.3g}",
                f"{d.adjusted_p:.3g}",
                "yes" if d.significant else "no",
            ]
            for d in self.differences
        ]


def _score(value: float) -> str:
    """Return a score to four digits, and as a rule in four decimals if it is below 1."""
    return f"{value:.4f}" if not value or 0.001 <= abs(value) <= 1 else figure(value)
