"""Erasure: takes forgotten words out of records, and out of the copies that memsvc made of them."""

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

Rewrite = Callable[[str, Witness], str]  # from a captured text and one of its sightings
Voice = tuple[str, str]  # a speaker, and a session


class Eraser:
    """Serves one Forget. A dry run gives it no embeddings."""

    def __init__(self, txn: WriteTxn, embeddings: Embeddings | None) -> None:
        self._txn, self._embeddings = txn, embeddings
        self.before: dict[str, Record] = {}  # each record that has lost something, as it was
        self._turns: set[str] = set()  # those that went
        self._cuts = defaultdict[str, set[str]](set)  # by turn: sentences of statements that went
        self._echoes: list[str] = []  # an assistant's repeats of records that went

    def keep_only(self, record: Record, parts: list[Record]) -> None:
        """Put these parts in a record's place. With none it goes."""
        left = {text for part in parts for text, _ in sighted_texts(part)}
        for text, sighting in sighted_texts(record):
            for turn_id in sighting.turn_ids if text not in left else ():
                self._cuts[turn_id].update(own_sentences(text, sighting.source))
        if record.statement_ids and not parts:
            self._turns.add(record.id)
        self._replace(record, parts)

    def erase_quotes_of(self, speaker: str, session_id: str, scope: Scope) -> None:
        """Erase all that others quote of a speaker, in one session if it is given."""

        def is_meant(session: str, _: str) -> bool:
            return session_id in ("", session)

        for answer in self._txn.select(having(scope, quote_facet(speaker))):
            self._rewrite(answer, partial(_without_quoted, speaker, is_meant))

    def erase_copies(self, scope: Scope) -> None:
        """Erase the words that went wherever they were copied. A copy outside `scope` stays."""
        self._erase_excerpts(scope)
        for echo in twins.within(self._txn, self._echoes, scope):
            self.keep_only(echo, [])
        self._erase_excerpts(scope)
        self._erase_quotes(scope)

    def _erase_excerpts(self, scope: Scope) -> None:
        """A turn that went takes its statements. A statement that went is cut from its turns."""
        txn, cuts = self._txn, self._cuts
        for statement in turns.statements_of(txn, self._turns, scope):
            self._leave_turns(statement)
        for turn in txn.fetch(cuts):
            if levels.is_erased(turn):  # its keywords cannot be told apart by sentence
                self._replace(turn, [])
            else:
                self._rewrite(turn, partial(_without, cuts[turn.id]))
        # Another statement of such a turn may lean on the same sentence.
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
        """A quoted sentence goes when the last memory in which its speaker said it has lost it."""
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
        """Change what Remember wrote in a record. A text that becomes empty goes."""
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
        if _has_more_than_assistants(record):  # what an assistant said of its words goes with them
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
    """A quote may start within a sentence."""
    return any(sentence.endswith(quoted) for sentence in lost.get(session, ()))


def _resembles(lost: dict[str, set[str]], session: str, quoted: str) -> bool:
    """Where decay has left only keywords of either, half of the shorter one's terms must do."""
    own = set(terms(quoted))
    others = (set(terms(sentence)) for sentence in lost.get(session, ()))
    is_alike = any(2 * len(own & other) >= min(len(own), len(other)) > 0 for other in others)
    return is_alike or _is_in(lost, session, quoted)


def _reword(record: Record, rewritten: Rewrite) -> None:
    """Where only some sightings of a text lose words, they become a wording of their own."""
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
    """An answer without those quoted sentences of a speaker that go in its session."""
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
