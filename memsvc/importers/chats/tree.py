"""Finds the current branch of a conversation that edits, retries and rewinds have made a tree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence


def live_branch(parents: Mapping[str, str | None], leaf: object) -> list[str]:
    """Return the node ids from a root to `leaf`. `parents` maps node to parent, oldest node first.

    If `leaf` is unknown, the newest childless node is used. Where a parent is missing or closes a
    cycle, the branch continues from the next older node, so that a gap loses no history. Nodes with
    the same missing parent are alternatives, and only one is taken.
    """
    nodes = list(parents)
    places = {node: place for place, node in enumerate(nodes)}
    eldest_child = {parents[node]: places[node] for node in reversed(nodes)}
    branch, oldest = list[str](), len(nodes)
    leaves = [node for node in nodes if node not in eldest_child] or nodes
    node = str(leaf) if str(leaf) in places else next(reversed(leaves), None)
    while node is not None:
        branch.append(node)
        oldest = min(oldest, places.pop(node))
        node = parents[node]
        if node is not None and node not in places:
            oldest = min(oldest, eldest_child[node])
            node = nodes[oldest - 1] if oldest else None
    return branch[::-1]


def off_branch(parents: Mapping[str, str | None], branch: Sequence[str]) -> list[str]:
    """Return the node ids that are not on `branch`, each after its parent. Cycles are left out."""
    live, children = set(branch), defaultdict(list)
    for node, parent in parents.items():
        if node not in live:
            children[parent if parent in parents and parent not in live else None].append(node)
    found = children[None]
    for node in found:  # it grows, level by level
        found += children[node]
    return found
