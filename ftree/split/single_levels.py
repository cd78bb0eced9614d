"""Proposing splits that ask whether a nominal column has one level."""

import attrs
import numpy as np

from ftree.arrays import ranges, starts_of
from ftree.conventions import Floats, Ints, PrintsAsCode, check_function
from ftree.criteria import Criterion, by_rows
from ftree.kernels.branches import NOWHERE, SUBSET, make_tests
from ftree.kernels.ties import first_best_in
from ftree.search.grouping import admissible_scores
from ftree.search.scoring import Scorer, least_weight
from ftree.search.tallies import Tally
from ftree.split.candidates import Candidates
from ftree.split.nominal import propose_groups


@attrs.frozen(repr=False)
class one_against_rest(PrintsAsCode):
    """Propose each nominal column's best split of one level from all the others.

    Under "best_side" the missing rows may join either side, or be split off on their own.

    Args:
        criterion: What scores the splits.
    """

    criterion: Criterion = attrs.field(validator=check_function)

    def __call__(self, c: Candidates) -> Candidates:
        if not c.frontier.growth.any_nominal:
            return c
        scorer = Scorer(self.criterion, c.frontier)
        for batch in c.tallies(c.cells(scorer.source)):
            # Try each row of the tally alone, and then each level together with the missing rows.
            trials = np.where(batch.has_missing, 2 * batch.sizes - 1, batch.sizes)
            entry = np.arange(len(trials)).repeat(trials)
            joined, place = np.divmod(ranges(0 * trials, trials), batch.sizes[entry])
            scores = _score(scorer, c.take(batch.which), batch, entry, place, joined)
            best = first_best_in(scores, starts_of(trials))
            sides = np.zeros(len(batch.sums), bool)
            sides[batch.starts[1:] - 1] = joined[best]
            sides[batch.starts[:-1] + place[best]] = True
            c = propose_groups(c, batch, sides, scores[best], self.criterion)
        return c


def _score(
    scorer: Scorer, c: Candidates, batch: Tally, entry: Ints, place: Ints, joined: Ints
) -> Floats:
    last = batch.sizes[entry] - 1
    first = batch.starts[entry]
    one = batch.sums[first + place] + batch.sums[first + last] * joined[:, None]
    rest = np.add.reduceat(batch.sums, batch.starts[:-1])[entry] - one
    least = np.maximum(least_weight(c.min_weight), np.finfo(np.float64).tiny)[entry]
    if not isinstance(scorer.criterion, by_rows):
        return admissible_scores(scorer, one, rest, least)
    # A window onto a pool with a single 1 in it sets any one level apart.
    middle = int(last.max())
    pool = (np.arange(2 * middle + 1) == middle).astype(np.int64)
    missing = np.where(batch.has_missing[entry], joined | (place == last), NOWHERE)
    tests = make_tests(len(entry), SUBSET, middle - place, missing, 2)
    scores, allowed = np.full(len(entry), -np.inf), np.minimum(one[:, -1], rest[:, -1]) >= least
    scores[allowed] = scorer.of_tests(batch.cells.take(entry[allowed]), tests[allowed], pool)[0]
    return scores
