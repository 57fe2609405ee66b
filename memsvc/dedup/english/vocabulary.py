"""Word lists of English: small words that change a fact, and small words that do not.

In the tables, commas separate meanings, and `=` joins the synonyms for one meaning.
"""

from enum import Enum, auto

from memsvc.text.calendar_words import UNAMBIGUOUS_MONTHS, WEEKDAYS


class Kind(Enum):
    """The class of a word."""

    NUMBER = auto()
    UNIT = auto()
    LITERAL = auto()
    NAME = auto()
    NEGATION = auto()
    MODALITY = auto()
    QUANTITY = auto()
    TIME = auto()
    CONDITION = auto()
    RELATION = auto()
    PERSON = auto()
    PRONOUN = auto()
    WORD = auto()


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Months with their abbreviations, but not "Jan", "Mar", "Jun" and "Jul", which may be names.
_MONTHS = [
    month if month.startswith(("j", "m")) else f"{month}={month[:3]}".replace("=sep", "=sep=sept")
    for month in UNAMBIGUOUS_MONTHS
]

CLOSED = {
    Kind.NEGATION: """not=no=never=neither=nor, none, nobody=no one, nothing, nowhere, without, non,
        no longer=anymore=any more, instead of=rather than, instead, hardly=barely=scarcely""",
    Kind.MODALITY: """can=able to, could, may=might=maybe=perhaps=possibly, would,
        must=have to=has to=need to=needs to, had to, should=ought to, shall, supposed to,
        probably=likely, unlikely, certainly=definitely=surely, certain, possible, impossible,
        apparently=seemingly=seems=seem, reportedly=allegedly=supposedly, hopefully, ideally,
        tentatively=provisionally=tentative=provisional, according to""",
    Kind.QUANTITY: """all=every=each=per, any, some, several, many=lots of=a lot of=plenty of, much,
        most, few, a few, fewer=less, more, least, both, either, half, other, another,
        only=solely=exclusively=just, always, usually=normally=typically=generally,
        mostly=mainly=largely=primarily, often=frequently=a lot, sometimes=occasionally=at times,
        rarely=seldom, almost=nearly, approximately=roughly, exactly=precisely,
        at least=no less than, at most=up to=no more than, fully=completely=entirely=totally,
        partly=partially=in part, very=extremely=highly, slightly=a bit=a little=somewhat, too,
        everyone=everybody, someone=somebody, anyone=anybody, everything, something, anything,
        everywhere, somewhere, anywhere""",
    Kind.TIME: f"""before=prior to=ahead of, after, during, while=whilst, since, until=till, ago,
        then, yesterday, today, tomorrow, tonight, last, next, used to=formerly=previously,
        still, already, yet, again, soon, recently=lately, eventually, originally=initially,
        temporarily=for now, permanently, being, about to,
        morning=mornings, afternoon=afternoons, evening=evenings, night=nights, noon=midday,
        midnight, weekend=weekends, weekday=weekdays, spring, summer, autumn, winter,
        {", ".join(WEEKDAYS)}, {", ".join(_MONTHS)}""",
    Kind.CONDITION: """if=provided that=as long as, unless, when=whenever, once, whether, in case,
        except=apart from=other than=excluding, or, otherwise, but=however, assuming,
        although=though=even though, despite=in spite of, depending""",
    Kind.RELATION: """because=because of=due to=owing to=as a result of, so=therefore=thus,
        result of=consequence of, than, against=versus=vs, above, below, over, behind,
        under=beneath=underneath, in front of, between, among, inside, within, outside, beyond,
        across, around, toward=towards, up, down, off, out, away, plus, minus""",
    Kind.PERSON: """i=me=my=mine=myself, you=your=yours=yourself, he=him=his=himself,
        she=her=hers=herself""",
    Kind.PRONOUN: "we=us=our=ours, they=them=their=theirs, it=its",
}

UNITS = """ms=millisecond=milliseconds, second=seconds=sec=secs=s, minute=minutes=min=mins,
    hour=hours=hr=hrs=h, day=days, week=weeks, month=months, quarter=quarters, year=years=yr=yrs,
    percent=%=pct, dollar=dollars=$=USD, euro=euros=€=EUR, pound=pounds=£=GBP, yen=¥=JPY,
    km=kilometer=kilometers=kilometre=kilometres, meter=meters=metre=metres, mile=miles,
    cm=centimeter=centimeters=centimetre=centimetres,
    mm=millimeter=millimeters=millimetre=millimetres,
    kg=kilogram=kilograms=kilo=kilos, g=gram=grams, mg=milligram=milligrams, lb=lbs,
    liter=liters=litre=litres, ml=milliliter=milliliters=millilitre=millilitres,
    KB=kB=kilobyte=kilobytes, MB=megabyte=megabytes, GB=gigabyte=gigabytes, TB=terabyte=terabytes,
    tsp=teaspoon=teaspoons, tbsp=tablespoon=tablespoons, degree=degrees=°,
    am=AM=a.m=a.m., pm=PM=p.m=p.m."""
PERIODS = words("second minute hour day week month quarter year")

CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
MAGNITUDES = words("dozen hundred thousand million billion trillion double triple")

# These words are expanded before parsing, so that "daily" and "every day" compare equal.
EXPANSIONS = {
    "can't": "can not",
    "cannot": "can not",
    "unable": "not able",
    "won't": "will not",
    "shan't": "shall not",
    "let's": "we should",
    "&": "and",
    "twice": "2 times",
    "hourly": "every hour",
    "daily": "every day",
    "nightly": "every night",
    "weekly": "every week",
    "monthly": "every month",
    "quarterly": "every quarter",
    "yearly": "every year",
    "annually": "every year",
    "fortnightly": "every 2 weeks",
    **{f"{day}s": f"every {day}" for day in WEEKDAYS},
}
CONTRACTIONS = {"n't": "not", "'ve": "have", "'ll": "will", "'re": "are", "'m": "am", "'d": "would"}
ABBREVIATIONS = words("mr mrs ms dr prof st jr sr inc ltd vs etc approx e.g i.e")

# Function words. The parser keeps them in the `lead` of the next content word.
ARTICLES = words("a an the this that these those")
BE = words("is are am was were be been")
AUXILIARIES = BE | words("do does did has have had will")
LINKS = {
    **{link: link for link in words("in on at of for from by with to as about")},
    "into": "to",
    "onto": "to",
    "upon": "on",
    "via": "with",
    "through": "with",
    "using": "with",
}
FILLERS = words("""and which who whom where what there also please currently now really actually
    basically simply indeed located situated""")

IRREGULAR = """become became, begin began begun, bind bound, bite bitten, break broke broken,
    bring brought, build built, buy bought, catch caught, choose chose chosen, come came,
    deal dealt, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forbid forbade forbidden, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go went gone, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent, lose lost,
    make made, mean meant, meet met, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
    ride rode ridden, ring rang rung, rise rose risen, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, shake shook shaken, shoot shot, show shown, sing sang sung,
    sink sank sunk, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, stick stuck, swim swam swum, take took taken, teach taught, tear tore torn,
    tell told, think thought, throw threw thrown, understand understood, wake woke woken,
    wear wore worn, win won, write wrote written"""
IRREGULAR_S = {"goes": "go", "children": "child", "men": "man", "women": "woman", "feet": "foot"}
# Verbs that are the same in the present, the past and the participle.
TENSELESS = words("put set cut quit read let hit shut split cost hurt reset spread broadcast")
BARE_PARTICIPLES = TENSELESS | words("run come become done")

# Common in other languages written in Latin letters, and not English words.
FOREIGN = words("""der das den dem ist nicht und ein eine einen mit für auf wird sind kein keine von
    zu im le la les est une des du et pas ne dans pour avec sur el los las es una del que en por
    para con il di che è della um uma não os em het een niet van voor och är inte att på og ikke er
    nie jest się na z w je se bir ve bu için yang dan tidak""")

# Words that mean something else with a capital: "polish" and "Polish".
HOMOGRAPHS = words("""polish turkey china apple amazon bill mark rose chile jersey reading nice go
    rust swift python java slack windows shell target""")
# An ordinary word next to one of these is probably an identifier: "the main branch".
LABELLED = words("""folder directory branch table column field variable class function method tag
    label bucket flag namespace status state named called""")
# An ordinary word after one of these is a subcommand: "git push".
PROGRAMS = words("git npm pnpm yarn pip uv cargo docker kubectl helm terraform systemctl apt brew")
# Letter case is significant in a word near one of these: "the username is Admin".
CASE_MATTERS = words("""password passphrase passcode username login handle variable var env branch
    tag key token secret class function method field column table file filename folder directory
    path flag header label code id value string constant enum type bucket ssid case named called""")
