"""Links a short answer to the question written just before it, without which it means little."""

import re

from memsvc.api import limits, records
from memsvc.api.records import Authority
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.text.cues import closing_question, is_bare, is_short_answer, is_yes_or_no
from memsvc.text.excerpts import split_quote
from memsvc.v1.record_pb2 import Record

PROMPTLY = 600 * records.SECOND  # without a session, an answer must follow within this time
_YOU = re.compile(r"\byour?\b", re.I)


def question_before(txn: WriteTxn, write: IncomingWrite, previous: Record | None) -> Record | None:
    """The record with the question that this write answers, or None if it is no short answer.

    `previous` is the record of the preceding entry in the request. If it is None, the session's
    newest record is tried.
    """
    entry, session = write.entry, write.session_id
    if entry.key or entry.supersedes or not _may_answer(write):
        return None
    if previous is None:
        previous = _newest_in(txn, session, None if session else write.occurred - PROMPTLY)
    if previous is None or not (question := closing_question(records.text_of(previous))):
        return None
    asker = records.last_sighting(previous)
    if asker.source and entry.source:
        is_reply = asker.source != entry.source
    else:  # with no speakers to compare, only the wording tells a reply from the next note
        is_reply = is_bare(entry.text) or is_yes_or_no(entry.text) or bool(_YOU.search(question))
    return previous if is_reply and asker.session_id == session else None


def _may_answer(write: IncomingWrite) -> bool:
    """True if the write is short enough, and of the right sort, to be linked to a question.

    A captured turn qualifies only if it is a person's bare reply, such as "Yes", and does not
    already quote its question.
    """
    text, speaker = write.entry.text, write.entry.source
    if write.authority is Authority.STORED:
        return is_short_answer(text)
    if write.authority is Authority.ASSISTANT or write.turn_id or split_quote(text, speaker)[0]:
        return False
    words = text.removeprefix(f"{speaker}: ")
    return bool(speaker) and is_short_answer(words) and is_bare(words)


def _newest_in(txn: WriteTxn, session_id: str, after: int | None) -> Record | None:
    facets = [[facet(Facet.SESSION, session_id)]] if session_id else []
    found = txn.view.search.newest(Scope(txn.now, facets, after=after), 1)
    return next(iter(txn.live(map(records.id_text, found))), None)


def link(txn: WriteTxn, question: Record, answer: Record) -> None:
    if answer.id != question.id and not answer.question_id:
        answer.question_id = question.id
        question.answer_ids.append(answer.id)
        del question.answer_ids[: -limits.ANSWERS]
        txn.touch(question)
        txn.touch(answer)
