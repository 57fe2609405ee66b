"""Cuts a ranked memory down to its best passage."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from memsvc.api import records
from memsvc.engine.core import Core
from memsvc.engine.read import loader
from memsvc.engine.read.params import Budget
from memsvc.engine.txn.read_view import ReadView
from memsvc.patterns.sentences import Span
from memsvc.ranking import passages
from memsvc.ranking.late_interaction import match_stretches
from memsvc.ranking.ordering import OPENING, Candidate
from memsvc.ranking.ranking import Ranking
from memsvc.ranking.turns import own_words

LONGEST_PASSAGE = 400  # tokens; a longer passage would run past the part of the text that matched


class Cutter:
    def __init__(self, core: Core, view: ReadView, budget: Budget, ranking: Ranking) -> None:
        self._core, self._view, self._budget, self._ranking = core, view, budget, ranking
        self._count = budget.counter.count

    def cut(self, candidate: Candidate, aim: int, probable: Sequence[str] = ()) -> Candidate:
        """Return the candidate cut to about `aim` tokens: the passage that best matches the query.

        The passage is longer only if a single sentence is. `probable` has the texts that would
        follow the candidate's in brackets. If the first of them fits, and is nearer to the query
        than the candidate's own text, it is shown instead.
        """
        text, aim = candidate.text, min(aim - self._budget.overhead, LONGEST_PASSAGE)
        if probable:
            own, other = self._cosines(candidate, [text[:OPENING], probable[0][:OPENING]])
            if other > own and self._count(probable[0]) <= aim:
                return self._shortened(candidate, probable[0])
            if self._count(text) <= aim:
                return self._shortened(candidate, text)
        windows = loader.windows(self._core, self._view.namespace, candidate.record, text)
        nearest = int(self._ranking.windows[candidate.place])
        idf, cosines = self._ranking.asked[candidate.place].idf, partial(self._cosines, candidate)
        passage = passages.best_passage(text, windows, nearest, idf, cosines, self._count, aim)
        if len(passage) >= len(text.strip()) and not probable:
            return candidate
        return self._shortened(candidate, passage)

    def snippet(self, turn: Candidate, aim: int) -> Candidate:
        """A captured turn cut to its best passage, of about `aim` tokens.

        The speaker's name and any quoted question stay in front. A recall may need dozens of
        snippets, so sentences are scored from the stored token bits, without running the model.
        """
        own = own_words(turn.record)
        _, idf, tokens = self._ranking.asked[turn.place]
        bits = loader.token_bits(self._core, self._view, self._ranking, np.array([turn.place]))
        head = turn.text.removesuffix(own)
        embedded = sum(map(len, records.embedded_texts(turn.record)))

        def matches(spans: list[Span]) -> list[float]:
            stretches = [((len(head) + a) / embedded, (len(head) + b) / embedded) for a, b in spans]
            return match_stretches(tokens, bits.get(turn.place, b""), stretches)

        passage = passages.snippet(own, idf, matches, len(turn.text) * aim // turn.tokens)
        return turn if len(passage) >= len(own.strip()) else self._shortened(turn, head + passage)

    def _cosines(self, candidate: Candidate, texts: list[str]) -> list[float]:
        vector = self._ranking.asked[candidate.place].query.embedding.vectors[0]
        namespace = self._view.namespace
        return [float(loader.sentence_vector(self._core, namespace, s) @ vector) for s in texts]

    def _shortened(self, candidate: Candidate, text: str) -> Candidate:
        tokens = max(self._count(text), 1)
        return replace(candidate, text=text, brackets="", tokens=tokens, shortened=True)
