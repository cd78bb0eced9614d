"""Loops over the nodes of a whole forest, in which a parent comes first and a root is its own."""

from ftree.kernels.jit import F1, I1, U1, Out, Small1, Small2, kernel


@kernel
def add_upwards(parent: Small1, amounts: Out[F1]) -> None:
    """Turn each node's own amount into that of its subtree."""
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] != node:
            amounts[parent[node]] += amounts[node]


@kernel
def place_by_node(parent: Small1, count: I1, leaf: Small1, end: Out[I1], place: Out[I1]) -> None:
    """Give each item a `place`, so that the `count` under any node are those before its `end`."""
    used = 0
    for node in range(len(parent)):  # `end` rises from a node's beginning as it is filled
        if parent[node] == node:
            end[node] = used
            used += count[node]
        else:
            end[node] = end[parent[node]]
            end[parent[node]] += count[node]
    for item in range(len(leaf)):
        place[item] = end[leaf[item]]
        end[leaf[item]] += 1


@kernel
def gather(
    nodes: Small2,
    end: I1,
    count: I1,
    total: F1,
    row: U1,
    weight: F1,
    column: Small1,
    scratch: Out[F1],
    starts: Out[I1],
    columns: Out[Small1],
    shares: Out[F1],
) -> None:
    """Write sparse rows: the share in each `column` of the training rows under `nodes[row, tree]`.

    A tree that is not asked has -1. `scratch` has a 0 for each column, and is left so.
    """
    filled = 0
    for asked in range(len(nodes)):
        first = filled
        trees = 0
        for node in nodes[asked]:
            if node < 0:
                continue
            trees += 1
            scale = 1 / total[node]
            for item in range(end[node] - count[node], end[node]):
                own = column[row[item]]
                columns[filled] = own
                filled += int(scratch[own] == 0)
                scratch[own] += max(weight[item] * scale, 1e-300)  # never 0, which marks it as new
        for at in range(first, filled):
            shares[at] = scratch[columns[at]] / trees
            scratch[columns[at]] = 0
        starts[asked + 1] = filled
