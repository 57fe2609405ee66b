"""Seeded conversations with one fact planted early, for `run.py`. The texts are model-written."""

import random
from typing import NamedTuple

from memsvc.patterns import Message

FACT_TURN = 3


class Fact(NamedTuple):
    statement: str  # `{}` stands for the answer
    answer: str  # a pattern: `#` is any digit; it occurs nowhere else in the conversation
    question: str  # shares the statement's words
    reworded: str  # shares none that carry meaning
    topic: str


# Half are first-person or hold a code, which the default summarizer looks for; half are plain.
FACTS = (
    Fact("My locker code is {}.", "#####", "What is my locker code?",
         "Which digits open the place where I leave my bag at the gym?", "locker"),
    Fact("The spare key is kept under the {}.", "birdbath", "Where is the spare key kept?",
         "How do I get into the house if I am locked out?", "spare key"),
    Fact("I am allergic to {}.", "sesame", "What am I allergic to?",
         "Which food gives me a bad reaction?", "allergy"),
    Fact("The neighbours' dog answers to {}.", "Biscotti", "What does the dog answer to?",
         "Name the puppy that lives next door.", "dog"),
    Fact("Our flight booking reference is {}.", "QX####", "What is our flight booking reference?",
         "Which confirmation number did the airline give?", "flight"),
    Fact("Grandma takes her tea with {}.", "cardamom", "What does Grandma take her tea with?",
         "How should I make a hot drink for my grandmother?", "tea"),
    Fact("The staging database listens on port {}.", "5####", "Which port is the database on?",
         "How do I connect to the test SQL server?", "database"),
    Fact("The landlord only accepts rent by {}.", "cheque", "How does the landlord accept rent?",
         "How do I pay for my apartment each month?", "rent"),
    Fact("Remember that my car's plate is {}.", "KT-####", "What is my car's plate?",
         "Give me the registration of the vehicle that I drive.", "car"),
    Fact("The choir rehearses in the old {}.", "tannery", "Where does the choir rehearse?",
         "Which building is singing practice held at?", "choir"),
)  # fmt: skip

_SLOTS = {
    "thing": "bicycle,laptop,garden,kitchen,invoice,presentation,camera,bookshelf,website,boiler,"
    "tent,printer,budget,wardrobe,newsletter,balcony,guitar,router,sofa,spreadsheet,car,dinner",
    "task": "clean,replace,insure,photograph,repair,reorganise,sell,review,move,measure,upgrade",
    "person": "Amara,Jonas,Priya,Mateo,Ingrid,Kofi,Yuki,Farid,Noor,Elias,Wren,Tomasz",
    "place": "Porto,Ghent,Tallinn,Leeds,Turin,Graz,Malmo,Lyon,Split,Cork",
    "day": "Monday,Tuesday,Wednesday,Thursday,Friday,Saturday,Sunday",
    "mood": "tiring,straightforward,expensive,overdue,confusing,worthwhile,slow,satisfying",
    "first": "make a short list,compare a few prices,ask around,take some notes,clear some space",
}
_CHAT = (
    "How would you {task} the {thing}?",
    "Is it worth trying to {task} the {thing} before {day}?",
    "That sounds {mood}. What about the {thing}?",
    "Thanks, that helps. Trying to {task} anything is always so {mood}.",
    "Any ideas for a weekend in {place} with {person}?",
    "Could you draft a note to {person} about the {thing}?",
)
# Every third user turn states a fact too, so that the planted one has rivals for a summary's room.
_RIVALS = (
    "My {thing} cost {number} euros in {place}.",
    "{person} is coming on {day} to {task} the {thing}.",
    "The order number for the {thing} is {number}.",
    "I have to {task} the {thing} within {small} days.",
    "The {thing} is kept at the office, next to the window.",
    "Our train to {place} leaves from platform {small}.",
)
_REPLIES = (
    "To {task} the {thing}, first {first}. Most people find it {mood}, so leave enough time.",
    "Good question. You could {first}, then decide on {day}.",
    "It depends on the {thing}. Allow about {small} hours, and {first} beforehand.",
    "Understood. Would it help to {first} and talk it over with {person}?",
    "That can be {mood}. A simple start is to {first} and see how the {thing} looks.",
)


def conversation(seed: int, turns: int) -> tuple[list[Message], Fact]:
    """The user and the assistant by turns, and the fact, with its answer filled in."""
    rng = random.Random(seed)
    fact = FACTS[seed % len(FACTS)]
    answer = "".join(rng.choice("123456789") if mark == "#" else mark for mark in fact.answer)
    fact = fact._replace(statement=fact.statement.format(answer), answer=answer)

    def say(templates: tuple[str, ...]) -> str:
        slots = {name: rng.choice(values.split(",")) for name, values in _SLOTS.items()}
        numbers = {"number": rng.randrange(100, 1000), "small": rng.randrange(2, 13)}
        return rng.choice(templates).format(**slots, **numbers)

    messages = [
        Message("user", say(_RIVALS if turn % 6 == 5 else _CHAT))
        if turn % 2
        else Message("assistant", say(_REPLIES))
        for turn in range(1, turns + 1)
    ]
    messages[FACT_TURN - 1] = Message("user", fact.statement)
    return messages, fact
