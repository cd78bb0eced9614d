"""What a forest keeps of its training rows, as records, and back."""

from collections.abc import Sequence

import numpy as np

from ftree.saving import records
from ftree.saving.arrays import floats, narrow_whole, packed, require, within
from ftree.saving.built_in import check_objective, check_pool, objective_record, read_objective
from ftree.saving.records import located
from ftree.tree import Schema
from ftree.tree.samples import Bagging, Pool


def bagging_record(bagging: Bagging) -> records.Bagging:
    return records.Bagging(
        rows=bagging.rows,
        checksum=bagging.checksum,
        seen=bagging.seen,
        draws=None if bagging.draws is None else packed(bagging.draws),
        weight=None if bagging.weight is None else packed(bagging.weight),
    )


@located("forest.bagging")
def read_bagging(record: records.Bagging, trees: int) -> Bagging:
    if len(record.seen) != trees:
        raise ValueError(f"'seen' has {len(record.seen):,} entries, for {trees:,} trees")
    return Bagging(
        rows=record.rows,
        checksum=record.checksum,
        seen=record.seen,
        draws=narrow_whole(record.draws, "draws", trees, record.rows) if record.draws else None,
        weight=floats(record.weight, "weight", record.rows) if record.weight else None,
    )


def pool_record(pool: Pool) -> records.Pool:
    check_objective(pool.objective)
    return records.Pool(
        objective=objective_record(pool.objective),
        targets=pool.targets,
        outcomes=[(name, packed(values)) for name, values in pool.outcomes.items()],
        leaves=packed(pool.leaves),
        least=pool.least,
        calibration=tuple(pool.calibration.pairs()),
    )


@located("pool")
def read_pool(record: records.Pool, bagging: Bagging | None, sizes: Sequence[int]) -> Pool:
    """The trees have these `sizes`, in nodes."""
    if bagging is None or bagging.draws is None:
        raise ValueError("it needs the 'draws' of forest.bagging")
    leaves = narrow_whole(record.leaves, "leaves", len(sizes), bagging.rows)
    in_tree = within(leaves, 0, np.array(sizes)[:, None])
    require(in_tree, "leaves[{}]".format, "each must be one of that tree's nodes")
    outcomes = [
        (name, floats(values, f"outcomes[{i}]", bagging.rows))
        for i, (name, values) in enumerate(record.outcomes)
    ]
    pool = Pool(
        objective=read_objective(record.objective),
        targets=Schema((), record.targets).targets,  # checked as any others are
        outcomes=outcomes,
        leaves=leaves,
        least=record.least,
        calibration=record.calibration,
    )
    check_pool(pool)
    return pool
