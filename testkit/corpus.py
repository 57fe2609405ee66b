"""Distinct notes of about 35 tokens, and questions about them, for benchmarks of speed and size.

Each note joins a few phrases of one of twenty fields with phrases that any field may use, so that
the vectors cluster as those of real notes do. They say nothing about the quality of recall.
"""

import random

_FIELDS = {
    "backend": "the billing service; the auth gateway; the order queue; the search indexer; the rate limiter; the session cache; the webhook worker; the payments API | times out under load; leaks connections; retries failed jobs; needs a schema migration; logs every request; drops duplicate events; validates signed tokens; writes to the read replica",
    "frontend": "the checkout page; the date picker; the settings dialog; the dark theme; the upload form; the navigation bar; the chart widget; the login screen | flickers on Safari; loses keyboard focus; renders twice on load; needs larger touch targets; breaks in narrow windows; lazy-loads its images; fails the contrast audit; keeps stale state",
    "operations": "the staging cluster; the nightly backup; the load balancer; the build pipeline; the log shipper; the wildcard certificate; the DNS zone; the on-call rota | runs out of disk; was rolled back; pages the wrong team; rotates its credentials; costs more than planned; skips the health check; moved to a new region; lacks an alert",
    "cooking": "the sourdough starter; the lentil soup; the lemon tart; the mushroom risotto; the pickled cabbage; the roast chicken; the miso glaze; the pizza dough | needs more salt; rests overnight in the fridge; burns in the fan oven; freezes well; tastes better with butter; is too sweet for the children; takes a cast iron pan; went down well at dinner",
    "sailing": "the mainsail; the anchor chain; the bilge pump; the harbour pilot; the spinnaker; the tide table; the rudder bearing; the mooring buoy | must be checked before the regatta; chafes in a strong westerly; was replaced at the boatyard; matters at low water; is stowed under the foredeck; failed off the headland; needs two of the crew; is listed in the logbook",
    "health": "the knee exercise; the blood pressure reading; the dentist's check-up; the allergy tablet; the sleep diary; the flu vaccine; the new glasses; the iron supplement | is due after breakfast; helped with the headaches; was moved by the clinic; should be repeated weekly; worries the physiotherapist; is covered by insurance; causes drowsiness; improved since spring",
    "travel": "the night train to Vienna; the hotel in Lisbon; the rental car; the visa application; the ferry to Crete; the mountain hut; the airport lounge; the museum pass | must be booked early; was cancelled by a strike; includes breakfast; needs a passport copy; is cheaper midweek; takes no large luggage; sends a reminder by mail; is a long walk away",
    "finance": "the quarterly forecast; the mortgage offer; the pension fund; the tax return; the supplier invoice; the travel budget; the savings account; the audit report | is overdue; assumes lower interest; needs a second signature; was paid in euros; omits depreciation; goes to the accountant; beat the estimate; carries a penalty fee",
    "garden": "the tomato bed; the apple tree; the compost heap; the rose hedge; the greenhouse; the herb spiral; the pond filter; the lawn | needs water in the evening; suffers from aphids; was pruned before the frost; gets too little sun; wants fresh mulch; attracts bees; flooded in the storm; is ready for harvest",
    "music": "the cello part; the choir rehearsal; the drum track; the piano recital; the guitar amplifier; the second verse; the mixing desk; the string quartet | drags behind the beat; is in a minor key; was recorded in one take; hums at high volume; needs a slower tempo; starts after the interval; sounds muddy in the hall; was transposed down",
    "school": "the chemistry exam; the history essay; the reading group; the parents' evening; the geometry homework; the field trip; the scholarship form; the spelling test | covers three chapters; was marked generously; needs a permission slip; clashes with football; is harder than last term; allows a calculator; was set by the new teacher; counts towards the grade",
    "legal": "the lease agreement; the privacy notice; the patent filing; the court hearing; the employment contract; the licence audit; the settlement; the trademark claim | renews automatically; lacks a termination clause; was reviewed by counsel; is governed by Irish law; requires written notice; limits liability; awaits a witness statement; was adjourned",
    "sales": "the renewal with the retailer; the pilot customer; the trade fair lead; the pricing proposal; the reseller deal; the product demo; the support escalation; the churn report | asks for a discount; stalled in procurement; needs single sign-on; closed ahead of plan; went to a competitor; wants a reference call; doubled its seats; depends on the roadmap",
    "research": "the control group; the protein assay; the survey sample; the telescope run; the regression model; the peer review; the soil samples; the grant proposal | shows no clear effect; was contaminated; needs a larger cohort; confirms the hypothesis; has a calibration drift; was preregistered; overfits the training data; was sent back for revision",
    "home": "the boiler; the washing machine; the attic insulation; the front door lock; the kitchen tap; the smoke alarm; the bookshelf; the garage roof | is still under warranty; leaks when it rains; rattles at night; was fixed by the plumber; needs new batteries; uses too much power; was painted grey; has to be measured first",
    "sport": "the marathon plan; the climbing route; the tennis serve; the swimming session; the cycling club; the yoga class; the ski race; the goalkeeper | builds endurance slowly; strains the shoulder; meets at dawn; was rained off; set a personal best; needs a proper warm-up; suits beginners; qualified for the final",
    "pets": "the old spaniel; the tabby kitten; the aquarium; the parrot; the rabbit hutch; the pony; the vet's bill; the dog sitter | refuses dry food; is afraid of fireworks; needs cleaning out; had its vaccination; escaped through the fence; sleeps by the radiator; was dearer than expected; gets walked twice a day",
    "books": "the detective novel; the poetry collection; the biography; the documentary; the space opera; the stage adaptation; the graphic memoir; the radio play | has a weak ending; was lent to a neighbour; won a prize; is slow to start; is better than the sequel; was translated from Polish; moved everyone to tears; is overdue at the library",
    "workshop": "the lathe; the pottery kiln; the oak table top; the welding torch; the 3D printer; the dovetail joint; the sewing machine; the glaze recipe | needs sharpening; cracked while cooling; takes two coats of oil; jams with thick material; must be levelled; gives off fumes; came out uneven; was bought second-hand",
    "family": "the wedding anniversary; the twins' birthday; the reunion; the christening; the holiday rota; the photo album; the surprise party; the care home visit | falls on a weekend; needs a cake ordered; is kept secret; brings the cousins over; was planned by an aunt; ended in an argument; calls for a present; was put off until summer",
}
_TOPICS = {
    field: tuple(part.strip().split("; ") for part in phrases.split("|"))
    for field, phrases in _FIELDS.items()
}
_SYLLABLES = "ba ko mi ra tel dor an vi sel um ne gar lo pi wen ost cha ri fen du".split()  # noqa: SIM905
_SAYS = ["says", "noticed that", "wrote that", "thinks", "confirmed that", "warned that"]
_JOINS = [", and", ", while", ", although", ", because", "; meanwhile", ", so"]
_NEXT = [
    "Look again in {} days.",
    "It is item {} on the list.",
    "This came up {} times.",
    "See page {} of the notes.",
    "Allow {} minutes for it.",
    "The reference is {}.",
]
_ASKS = [
    "What did {name} say about {thing}?",
    "Why is it that {thing} {does}?",
    "Who mentioned that {thing} {does}?",
    "Is there any news of {thing} from {name}?",
]


def tagged_notes(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Each note with its field. A longer list starts with the shorter one."""
    rng, found = random.Random(seed), dict[str, str]()
    while len(found) < count:
        field = rng.choice(list(_TOPICS))
        other = field if rng.random() < 0.6 else rng.choice(list(_TOPICS))
        first, second = (" ".join(map(rng.choice, _TOPICS[each])) for each in (field, other))
        closing = rng.choice(_NEXT).format(rng.randrange(2, 5000))
        text = f"{_name(rng)} {rng.choice(_SAYS)} {first}{rng.choice(_JOINS)} {second}. {closing}"
        found[text] = field
    return list(found.items())


def notes(count: int, seed: int = 0) -> list[str]:
    return [text for text, _ in tagged_notes(count, seed)]


def questions(count: int, seed: int = 0) -> list[str]:
    """Distinct, so that no cache answers them."""
    rng, found = random.Random(f"questions {seed}"), dict[str, None]()
    while len(found) < count:
        thing, does = map(rng.choice, rng.choice(list(_TOPICS.values())))
        found[rng.choice(_ASKS).format(name=_name(rng), thing=thing, does=does)] = None
    return list(found)


def _name(rng: random.Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=3)).capitalize()
