"""Removes forgotten text from records, and from the copies in statements, turns and quotes."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.capture.noise import is_courtesy
from memsvc.decay import levels
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.filters import having
from memsvc.engine.records import edits, links, sightings, turns
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write import twins
from memsvc.index.documents import Facet, facet, quote_facet
from memsvc.index.search import Scope
from memsvc.patterns.sentences import sentences
from memsvc.text.analyzer import terms
from memsvc.text.excerpts import own_sentences, sighted_texts, split_quote, unquoted, without
from memsvc.v1.record_pb2 import Edit, Record, Witness, Wording

Rewrite = Callable[[str, Witness], str]  # (captured text, one of its sightings) -> new text
Voice = tuple[str, str]  # a speaker, and a session


class Eraser:
    """Erases text for one Forget. `embeddings` is None in a dry run."""

    def __init__(self, txn: WriteTxn, embeddings: Embeddings | None) -> None:
        self._txn, self._embeddings = txn, embeddings
        self.before: dict[str, Record] = {}  # the earlier state of each changed record, by id
        self._turns: set[str] = set()  # ids of the deleted turns
        self._cuts = defaultdict[str, set[str]](set)  # turn id -> sentences to cut from it
        self._echoes: list[str] = []  # ids of an assistant's repeats of deleted records

    def keep_only(self, record: Record, parts: list[Record]) -> None:
        """Replace the record with `parts`, which are what remains of it. With none, delete it.

        The removed text is noted for `erase_copies`.
        """
        left = {text for part in parts for text, _ in sighted_texts(part)}
        for text, sighting in sighted_texts(record):
            for turn_id in sighting.turn_ids if text not in left else ():
                self._cuts[turn_id].update(own_sentences(text, sighting.source))
        if record.statement_ids and not parts:
            self._turns.add(record.id)
        self._replace(record, parts)

    def erase_quotes_of(self, speaker: str, session_id: str, scope: Scope) -> None:
        """Remove the speaker's words from answers that quote them, in one session if given."""

        def is_meant(session: str, _: str) -> bool:
            return session_id in ("", session)

        for answer in self._txn.select(having(scope, quote_facet(speaker))):
            self._rewrite(answer, partial(_without_quoted, speaker, is_meant))

    def erase_copies(self, scope: Scope) -> None:
        """Erase the removed text from the records within `scope` that hold a copy of it."""
        self._erase_excerpts(scope)
        for echo in twins.within(self._txn, self._echoes, scope):
            self.keep_only(echo, [])
        self._erase_excerpts(scope)
        self._erase_quotes(scope)

    def _erase_excerpts(self, scope: Scope) -> None:
        """Delete the statements of deleted turns, and cut deleted statements out of their turns."""
        txn, cuts = self._txn, self._cuts
        for statement in turns.statements_of(txn, self._turns, scope):
            self._leave_turns(statement)
        for turn in txn.fetch(cuts):
            if levels.is_erased(turn):  # it has faded, so single sentences cannot be cut out
                self._replace(turn, [])
            else:
                self._rewrite(turn, partial(_without, cuts[turn.id]))
        # Other statements from those turns may contain the same sentences.
        for statement in turns.statements_of(txn, cuts, scope):
            gone = {each for turn in records.turn_ids(statement) for each in cuts.get(turn, ())}
            self._rewrite(statement, partial(_without, gone))
        self._turns.clear()
        cuts.clear()

    def _leave_turns(self, statement: Record) -> None:
        def goes(sighting: Witness) -> bool:
            return bool(sighting.turn_ids) and self._turns.issuperset(sighting.turn_ids)

        if any(map(goes, records.all_sightings(statement))):
            self._replace(statement, edits.without(statement, goes))

    def _erase_quotes(self, scope: Scope) -> None:
        """Cut erased sentences out of the answers that quote them.

        A quote stays if its speaker still has the sentence in another memory of that session.
        """
        txn, said = self._txn, _sentences_by_voice(self.before.values())
        has_faded = any(map(levels.is_erased, self.before.values()))
        for speaker in {speaker for speaker, _ in said}:
            session_ids = [session_id for who, session_id in said if who == speaker]
            sessions = [facet(Facet.SESSION, each) for each in session_ids]
            if answers := txn.select(having(having(scope, quote_facet(speaker)), *sessions)):
                own = [[facet(Facet.SOURCE, speaker)], sessions]
                left = _sentences_by_voice(txn.select(Scope(txn.now, own, history=True)))
                lost = {each: said[speaker, each] - left[speaker, each] for each in session_ids}
                for answer in answers:
                    is_lost = _resembles if has_faded or levels.is_erased(answer) else _is_in
                    self._rewrite(answer, partial(_without_quoted, speaker, partial(is_lost, lost)))

    def _rewrite(self, record: Record, rewritten: Rewrite) -> None:
        """Apply `rewritten` to the record's captured texts, and remove any that become empty."""
        levels.restore(cut := copy.copy(record))
        whole = copy.copy(cut)
        _reword(cut, rewritten)
        if cut == whole:
            return
        kept = [edit for edit in cut.edits if edit.text]
        del cut.edits[:]
        cut.edits.extend(kept)
        self._replace(record, sightings.without(cut, lambda wording, _: not wording.text))

    def _replace(self, record: Record, parts: list[Record]) -> None:
        txn = self._txn
        self.before.setdefault(record.id, copy.copy(record))
        embedded = records.embedding_inputs(record)
        shown = records.text_of(record), record.level
        if _has_more_than_assistants(record):  # drop parts with only an assistant's repeats of it
            parts = list(filter(_has_more_than_assistants, parts))
        if all(part.id != record.id for part in parts):
            self._echoes += twins.echoes_of(txn, record)
            links.remove(txn, record)
        for part in parts:
            if part.id == record.id:
                record.CopyFrom(part)
                part = record
            is_new = part is not record
            is_reworded = is_new or records.embedding_inputs(part) != embedded
            txn.put(part, self._embeddings.of(part) if is_reworded and self._embeddings else None)
            if is_new or (records.text_of(part), part.level) != shown:
                links.unlink(txn, part)
                txn.mark_reviewed(part, False)


def _has_more_than_assistants(record: Record) -> bool:
    return max(map(records.wording_authority, record.wordings)) > Authority.ASSISTANT


def _sentences_by_voice(held: Iterable[Record]) -> defaultdict[Voice, set[str]]:
    found = defaultdict[Voice, set[str]](set)
    for record in held:
        for text, sighting in sighted_texts(record):
            if sighting.source and sighting.session_id:
                own = own_sentences(text, sighting.source)
                found[sighting.source, sighting.session_id].update(own)
    return found


def _is_in(lost: dict[str, set[str]], session: str, quoted: str) -> bool:
    """True if `quoted` is a sentence erased from the session, or the end of one.

    `lost` maps each session id to the sentences that were erased from it.
    """
    return any(sentence.endswith(quoted) for sentence in lost.get(session, ()))


def _resembles(lost: dict[str, set[str]], session: str, quoted: str) -> bool:
    """Like `_is_in`, but also true if `quoted` shares enough terms with an erased sentence.

    Half the terms of the shorter text are enough. This is for texts that have faded to keywords,
    and so cannot be compared exactly.
    """
    own = set(terms(quoted))
    others = (set(terms(sentence)) for sentence in lost.get(session, ()))
    is_alike = any(2 * len(own & other) >= min(len(own), len(other)) > 0 for other in others)
    return is_alike or _is_in(lost, session, quoted)


def _reword(record: Record, rewritten: Rewrite) -> None:
    """Apply `rewritten` in place to each wording and edit whose sightings were all captured.

    If the result differs between a wording's sightings, the wording is split, one for each text.
    """
    versions: list[Wording | Edit] = [*record.wordings, *record.edits]
    for each in versions:
        if not (each.witnesses and all(sighting.captured for sighting in each.witnesses)):
            continue
        by_text = defaultdict[str, list[Witness]](list)
        for sighting in each.witnesses:
            by_text[rewritten(each.text, sighting)].append(copy.copy(sighting))
        each.text, *shorter = sorted(by_text, key=len, reverse=True)
        del each.witnesses[:]
        each.witnesses.extend(by_text[each.text])
        for text in shorter if isinstance(each, Wording) else ():
            meaning = sightings.new_meaning(record)
            record.wordings.add(text=text, witnesses=by_text[text], meaning=meaning)


def _without(cut: Collection[str], text: str, sighting: Witness) -> str:
    return without(text, cut, sighting.source) if any(each in text for each in cut) else text


def _without_quoted(
    speaker: str, goes: Callable[[str, str], bool], text: str, sighting: Witness
) -> str:
    """The answer `text` without some sentences of the speaker's question that it quotes.

    A sentence is removed if `goes(session_id, sentence)` is true. Returns "" if only a courtesy
    such as "Thanks" would remain.
    """
    quote, answer = split_quote(text, sighting.source)
    if not quote.startswith(f"{speaker}: "):
        return text
    quoted = sentences(quote.removeprefix(f"{speaker}: "))
    left = [each for each in quoted if not goes(sighting.session_id, each)]
    if left == quoted:
        return text
    if left:
        return f"{speaker}: {' '.join(left)}\n{answer}"
    return "" if is_courtesy(unquoted(text, sighting.source)) else answer
