"""Conversations in which edits, retries and rewinds leave branches."""

from collections.abc import Mapping


def live_branch(parents: Mapping[str, str | None], leaf: object) -> list[str]:
    """The ids from a root to `leaf`. `parents` has each node's parent, the oldest node first.

    If `leaf` is no node, the newest that has no child stands in for it.
    Where a parent is missing or closes a cycle, the branch goes on from the next older node, so
    that a gap costs no history. Nodes that lack the same parent are alternatives to each other.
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
