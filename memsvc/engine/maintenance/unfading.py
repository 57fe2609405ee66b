"""Chooses which rules and facts about the user are kept from fading: the firmest current ones."""

from memsvc.api import limits, records
from memsvc.decay.policy import UNFADING_KINDS
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import Facet, facet, kind_facet
from memsvc.index.search import Scope

PAGE = 500  # records read at a time


def changes(view: ReadView) -> dict[str, bool]:
    """The new value of `may_fade`, by the id of each record in which it is wrong."""
    never_fade = [facet(Facet.PINNED), facet(Facet.KEY_PREFIX, "")]
    scope = Scope(view.now, [list(map(kind_facet, UNFADING_KINDS))], never_fade)
    ids = list(map(records.id_text, view.search.select(scope)))
    may_fade, firmness = dict[str, bool](), dict[str, tuple[float, int]]()
    for start in range(0, len(ids), PAGE):
        page = view.records(ids[start : start + PAGE]).values()
        linked = view.live(other for record in page for other in record.conflicts_with)
        for record in page:
            may_fade[record.id] = record.may_fade
            others = (linked[each] for each in record.conflicts_with if each in linked)
            if not any(records.overrules(other, record) for other in others):
                firmness[record.id] = records.firmness(record), records.last_occurred(record)
    kept = set(sorted(firmness, key=firmness.__getitem__)[-limits.UNFADING :])
    return {each: not was for each, was in may_fade.items() if was == (each in kept)}
