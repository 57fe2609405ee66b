"""The judge with a stand-in model that agrees to everything, so that only the rules decide."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memsvc.dedup.english.parser import parse
from memsvc.dedup.judge import ASKED, Judge, Neighbour, Relation
from memsvc.dedup.rules import small_edits
from memsvc.dedup.rules.conflicts import Clash, clash
from memsvc.models.entailment import Scores
from testkit.corpus import notes
from tests.support import FakeEmbedder


class Model:
    def __init__(self, entailment=1.0):
        self.asked, self._scores = [], Scores(entailment, 1 - entailment, 0.0)

    def __call__(self, a, b):
        self.asked.append((a, b))
        return self._scores, self._scores


def judge(model):
    return Judge(model, FakeEmbedder().embed_query)


def review(old, new, model=None, **neighbour):
    return judge(model or Model()).review(new, [Neighbour("m1", old, 0.95, **neighbour)])


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("The user owns a canoe.", "The user owns a wooden canoe."),
        ("The user owns a canoe.", "The user owns a canoe with a sail."),
        ("The user keeps hens.", "The user keeps hens and two ducks."),
        ("The user's aunt sells maps.", "The user's aunt, Odile, sells maps."),
        ("The index is rebuilt nightly.", "The index is rebuilt nightly by a cron job."),
        ("The launch slipped.", "The launch slipped because the key was missing."),
        ("The user owns a tent.", "The user owns a two-person tent."),
        ("The app caches tiles.", "The app caches tiles in Redis."),
        ("The user broke a toe.", "The user broke a toe while dancing."),
        ("The shop is hosted in Helsinki", "The shop runs on Django and is hosted in Helsinki"),
        ("The API returns JSON.", "The API returns JSON. Dates are in UTC."),
    ],
)
def test_an_added_detail_enriches_and_the_shorter_text_is_contained(short, long):
    assert review(short, long).relation is Relation.RICHER
    assert review(long, short).relation is Relation.CONTAINED


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("The user lives in Oslo.", "The user's sister lives in Oslo."),
        ("The user owns a motorbike.", "The user owns a motorbike helmet."),
        ("The user is Ana's mother.", "The user is Ana's mother-in-law."),
        ("The user is a doctor.", "The user is a retired doctor."),
        ("The user wants a dog.", "The user wants a hot dog."),
        ("The user is a manager.", "The user is an assistant manager."),
        ("The user has a visa.", "The user has an expired visa."),
        ("The user passed.", "The user passed out."),
        ("The user paid the bill.", "The user paid the bill in part."),
        ("The user hums.", "The user hums while cooking."),
        ("The app uses React.", "The app uses React Native."),
        ("Logging is disabled.", "Logging is disabled in staging."),
        ("Shipping is free.", "Shipping is free in Germany."),
        ("The user avoids nuts.", "The user avoids pine nuts."),
        ("Delete the branches.", "Delete the branches with merged PRs."),
        ("The user doesn't eat meat.", "The user doesn't eat meat from the market."),
        ("The match is on Monday.", "The match is on Monday if the pitch is dry."),
        ("The build is fixed.", "The build is fixed, according to Bo."),
        ("The user drinks coffee.", "The user drinks coffee on Sundays."),
        ("The user was vegan.", "The user was vegan in 2015."),
        ("The build is fixed.", "The build is fixed. That turned out to be untrue."),
        ("Run git push origin main.", "Run git push origin main --force."),
    ],
)
def test_an_addition_that_narrows_conditions_attributes_dates_or_retracts(short, long):
    def only_forwards(a, b):
        return Scores(float(len(a) > len(b)), 0.0, 0.0), Scores(float(len(b) > len(a)), 0.0, 0.0)

    assert review(short, long, only_forwards).relation is Relation.NEW
    assert review(long, short, only_forwards).relation is Relation.NEW


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("The user teaches piano.", "The user takes piano lessons."),
        ("The user is afraid of dogs.", "The user scares dogs."),
        ("The team tracks bugs in Linear.", "The team tries to track bugs in Linear."),
        ("The outage caused the data loss.", "The outage was a result of the data loss."),
        ("The user has a job.", "The user has a job offer."),
        ("The user likes Ana.", "The user is like Ana."),
        ("The tapes are encrypted.", "The tapes are unencrypted."),
        ("The user is the employer.", "The user is the employee."),
    ],
)
def test_the_model_is_not_believed_where_it_is_known_to_err(a, b):
    assert review(a, b).match is None
    assert review(b, a).match is None


def test_an_unlisted_synonym_needs_the_models_word():
    old, new = "The warning is harmless.", "The warning is benign."
    assert review(old, new).relation is Relation.SAME
    assert review(old, new, Model(0.9)).relation is Relation.NEW


def test_without_the_model_only_the_same_words_merge():
    def absent(premise, hypothesis):
        return None

    assert review("We don't use Perl.", "we do not use Perl", absent).relation is Relation.SAME
    for new in ("The user possesses a canoe.", "The user owns a wooden canoe."):
        verdict = review("The user owns a canoe.", new, absent)
        assert (verdict.match, verdict.is_final) == (None, False)


def test_a_second_review_asks_the_model_nothing():
    model, near = Model(), [Neighbour("m1", "The user owns a sofa.", 0.9)]
    review = judge(model).review
    assert review("The user owns a couch.", near).match == "m1"
    assert review("The user owns a couch.", near, quick=True).match == "m1"
    assert len(model.asked) == 1


def test_a_quick_review_leaves_a_rewrite_for_later():
    model, near = Model(), [Neighbour("m1", "Package manager: pnpm.", 0.7)]
    verdict = judge(model).review("Dependencies are installed with pnpm.", near, quick=True)
    assert (verdict.match, verdict.is_final, model.asked) == (None, False, [])


def test_the_model_sees_only_the_sentences_that_differ():
    model, start = Model(), "The hull was sanded. The mast is sound. "
    review(start + "The sails are big.", start + "The sails are large.", model)
    assert model.asked == [("The sails are large.", "The sails are big.")]


def test_model_calls_are_bounded():
    model = Model(0.0)
    verbs = ["deletes", "removes", "erases", "purges", "wipes", "clears"]
    near = [Neighbour(verb, f"The job {verb} old files.", 0.6) for verb in verbs]
    judge(model).review("Cleanup of stale data: by cron", near)
    assert len(model.asked) == ASKED < len(near)


@pytest.mark.parametrize(
    "texts",
    [
        notes(60),
        [f"Worker finished job {number} without errors" for number in range(60)],
        [f"The baker paints the {thing}." for thing in ("mast", "gate", "urn", "pew", "keg")],
    ],
)
def test_in_bulk_distinct_texts_and_templates_do_not_reach_the_model(texts):
    model = Model()
    for text in texts:
        near = [Neighbour(str(n), other, 0.95) for n, other in enumerate(texts) if other != text]
        assert judge(model).review(text, near, quick=True).match is None
    assert not model.asked


def test_an_unmergeable_neighbour_is_only_checked_for_conflict():
    assert review("The gate is open.", "The gate is open", may_merge=False).match is None
    assert review("The gate is open.", "The gate is shut.", may_merge=False).conflicts == ["m1"]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Kiln 4 fires at 1180 degrees.", "Kiln 4 fires at 1240 degrees."),
        ("Invoice 1042 was paid.", "Invoice 1042 was not paid."),
        ("Dark mode is enabled.", "Dark mode is disabled."),
        ("Priya's manager is Tomasz.", "Priya's manager is Agnes."),
        ("The meeting is on Monday.", "The meeting is on Friday."),
        ("The user prefers tabs to spaces.", "The user prefers spaces to tabs."),
        ("timeout = 30", "timeout = 60"),
    ],
)
def test_a_denial_or_another_value_for_one_subject_conflicts(a, b):
    verdict = review(a, b)
    assert (verdict.match, verdict.conflicts) == (None, ["m1"])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Invoice 1042 was paid.", "Invoice 1043 was paid."),
        ("Kiln 4 fires at 1180 degrees.", "Kiln 5 fires at 1180 degrees."),
        ("The north gate opens at 8:00.", "The south gate opens at 8:00."),
        ("The user speaks French.", "The user speaks Polish."),
        ("The user closed ticket 88.", "The user closed ticket 89."),
        ("Connection from 10.0.0.4 closed.", "Connection from 10.0.0.9 closed."),
        ("The user lived in Tartu.", "The user lives in Narva."),
        ("A van is parking by the red gate.", "A van is parking by the green gate."),
        ("Before mailing a form, ask Bo to sign it.", "Ask Bo to sign a form before mailing it."),
        ("Ana: I love hiking.", "Bo: I hate hiking."),
    ],
)
def test_what_can_both_be_true_does_not(a, b):
    verdict = review(a, b)
    assert (verdict.match, verdict.conflicts) == (None, [])


PORT = "The staging database now runs on port 6543."


@pytest.mark.parametrize(
    "question",
    [
        "Which port is the staging database on?",
        "which port is the staging database on",
        "is the staging database on port 5432",
        "Does the staging database no longer run on port 6543?",
        "Thanks, that helped. Which port is the staging database on?",
        "Why is the staging database on port 5432? Be brief.",
    ],
)
def test_a_question_clashes_with_no_answer(question):
    texts = parse(question), parse(PORT)
    assert clash(*texts) is clash(*reversed(texts)) is Clash.NONE


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (PORT, "The staging database runs on port 7000. Can you update the config?"),
        (PORT, "It is now 7000. Can you look at the staging database?"),
        ("Is allergic to nuts", "Is not allergic to nuts"),
    ],
)
def test_what_is_told_beside_a_question_or_without_a_subject_may_clash(earlier, later):
    assert clash(parse(later), parse(earlier)) is not Clash.NONE


def test_a_reason_names_the_memory_and_the_kind_of_difference_but_no_words():
    reason = review("Zebulon pays 40 zloty.", "Zebulon pays 45 zloty.").reason
    assert reason.startswith("close to memory m1, but differs in a number (veto: number)")
    assert not any(word in reason for word in ("Zebulon", "zloty", "40", "45"))


PIECES = """the user Ana is was by a and but not of to use used what prefers more than has as we 9th
    May an hour cat paid running 's n't , . ( ) " ' ` : ? ! - ** 猫"""
jumbles = st.lists(st.sampled_from([*PIECES.split(), "\n"]), min_size=1, max_size=9)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(jumbles.flatmap(lambda words: st.tuples(st.just(words), st.permutations(words))), jumbles)
@example((['"' * 2000], ['"' * 1998]), ["'s"])
def test_any_text_gets_a_verdict_and_matches_itself(shuffled, more):
    text, other = map(" ".join, shuffled)
    for new in (other, f"{text} {' '.join(more)}"):
        verdict = review(text, new)
        assert (verdict.match is None) == (verdict.relation is Relation.NEW)
    assert review(text, text).relation is Relation.SAME


def test_words_that_repeat_hundreds_of_times_are_not_matched_in_order(monkeypatch):
    """That is cubic, and took seconds for each neighbour."""
    monkeypatch.setattr(small_edits, "SequenceMatcher", None)
    assert review("go ox ox " * 220, "go ox pi " * 220, Model(0.0)).match is None


def test_a_repeat_is_certain_only_if_the_model_is_sure():
    old, new = "Ilse signs the cheques.", "The cheques are signed by Ilse."
    sure, unsure = review(old, new), review(old, new, Model(0.96))
    assert (sure.is_certain, "probably" in sure.reason) == (True, False)
    assert (unsure.match, unsure.is_certain, "probably" in unsure.reason) == ("m1", False, True)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Logs of billing are kept for 10 days.", "Logs of pricing are kept for 10 days."),
        (
            "The core package depends on the utils package.",
            "Among the dependencies of utils is the core package.",
        ),
    ],
)
def test_another_word_or_another_order_is_never_certain(a, b):
    verdict = review(a, b)
    assert (verdict.match, verdict.is_certain) == ("m1", False)


def test_a_stored_merge_is_graded():
    short, long = "The user owns a canoe.", "The user owns a wooden canoe."
    assert judge(Model()).is_certain(short, shown=long) is True
    assert judge(Model()).is_certain(long, shown=short) is False
    assert judge(lambda a, b: None).is_certain(short, shown=long) is None
    assert judge(lambda a, b: None).is_certain(short, shown=short.lower()) is True


@pytest.mark.parametrize(
    ("fact", "report"),
    [
        ("The auth service uses JWT with RS256", "We switched from HS256 to RS256 in PR #142"),
        ("The ORM is Drizzle.", "Migrated the ORM from Prisma to Drizzle."),
        ("Unit tests run on Vitest.", "Replaced Jest with Vitest last sprint."),
        ("The repo uses pnpm.", "We switched from npm to pnpm in PR #12."),
        ("The timeout is 60 seconds.", "We raised the timeout from 30 to 60 seconds."),
    ],
)
def test_a_report_of_how_a_value_came_about_stands_behind_the_fact(fact, report):
    later, earlier = review(fact, report, Model(0.0)), review(report, fact, Model(0.0))
    assert (later.relation, later.is_certain) == (Relation.ORIGIN, False)
    assert (earlier.relation, earlier.is_certain) == (Relation.RICHER, False)


@pytest.mark.parametrize(
    ("fact", "report"),
    [
        ("The auth service uses JWT with HS256", "We switched from HS256 to RS256 in PR #142"),
        ("The bins go out on Friday.", "The meeting moved from Monday to Friday."),
        ("The user's sister lives in Berlin.", "The user moved from Paris to Berlin."),
        ("The monolith runs on Kubernetes.", "We may move from Nomad to Kubernetes instead."),
    ],
)
def test_a_report_joins_neither_the_old_value_nor_another_subject(fact, report):
    assert review(fact, report, Model(0.0)).match is None
    assert review(report, fact, Model(0.0)).match is None
