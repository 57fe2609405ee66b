"""What a word does in a sentence, as far as shortening a text has to know."""

from enum import Enum, auto
from functools import lru_cache

import regex

from memsvc.text.analyzer import STOP_WORDS


class Role(Enum):
    FILLER = auto()  # says little by itself
    CONTENT = auto()
    NUMBER = auto()
    IDENTIFIER = auto()
    NEGATION = auto()
    HEDGE = auto()  # turns or weakens what follows it
    BOUND = auto()  # changes the meaning of the number that follows it


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CONDITIONS = _words("if unless whether provided assuming")
JOINTS = _words("and but because so which while whereas although though since however")
# Fillers, but not in front of a number or a bound: "by 4%", "up to 5", "less than".
LEADS = _words("from to by up more less fewer rather $ € £ ¥")
DISPENSABLE = _words("a an the is are am be been being that very just also does do of")
TITLES = _words("dr mr mrs ms prof st vs approx e.g i.e fig inc ltd")
NUMBER_WORDS = _words(
    """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion dozen twice"""
)
_NEGATIONS = _words(
    """no not never none nobody nothing nowhere neither nor cannot without dont doesnt didnt isnt
    cant wont != !== ≠ nicht kein keine keinen keinem keiner nie niemals ohne pas jamais aucun
    aucune sans non nunca nadie ningún ninguna sin não nem sem mai senza niet geen nooit inte ikke
    ei nem değil yok не нет ни без никогда δεν لا ليس لم لن לא אין नहीं tidak bukan không"""
)
_HEDGES = CONDITIONS | _words(
    """may might maybe perhaps possibly probably unlikely rarely seldom hardly barely except
    instead against avoid avoids avoided stop stops stopped refuse refuses refused reject rejects
    rejected deny denies denied dislike dislikes disliked hate hates hated unable cancelled
    canceled forbid forbids forbidden banned prohibited disallowed former formerly previously
    unlike lack lacks lacked fails failed"""
)
_BOUNDS = _words(
    """under over above below least most within until before after since every per than minus
    < > <= >= ≤ ≥ ±"""
)
_FILLERS = STOP_WORDS | _words(
    """able across actually ago ahead almost along already although altogether always among
    another anyone anything anyway around ask asked asks away back basically become behind best
    better between big bit bring brought came certainly come comes coming couple currently day days
    definitely done down due early either else enough especially even eventually ever everyone
    everything exactly fairly far feel feels felt few finally find finds fine found gave general
    generally get gets getting give given go goes going gone good got great happen happened happens
    hey hi however keep keeps kept kind know known last later less let like likely little long look
    looked looking looks lot lots made main mainly make makes making many meantime meanwhile mention
    mentioned more mostly much must nearly need needed needs new next noted now off often oh ok okay
    once one ones only onto otherwise out overall own part people place plenty pretty put quite
    rather really recently said same saw say says see seem seemed seems seen several shall simply
    slightly someone something sometimes somewhat soon spent still stuff sure take taken takes talk
    talked tell tends thanks thing things think thinks though thought time times today together told
    took toward towards tried try trying turn turned up upon us use used uses using usually various
    via want wanted wanting wants way well went whenever whereas wherever whole wow yeah yes yet"""
)

DENSE = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
# Chinese has no spaces; these words are where a phrase most surely ends.
CHINESE_FILLERS = (
    "我们|你们|他们|她们|大家|因为|所以|但是|不过|而且|然后|已经|可以|这个|那个|这些|一些|一个|一下|"
    "一直|一起|一样|比较|非常|觉得|认为|以及|还是|就是|现在|(?<![目的])的(?!确)|了(?!解)|"
    "(?<![存实所正内外潜])在|(?<![总于凡])是|(?<![温暖饱总缓共])和|(?<!成首)都|也|很|把|就|还(?![款书原])"
)
_CHINESE_FILLER = regex.compile(CHINESE_FILLERS)
_DENSE_WORD = regex.compile(f"[{DENSE}]")
_NEGATING = regex.compile(
    r"n['’]t$|[不没沒勿]|[无無](?!线)|未(?!来)|禁止|^[别別]|(?<!少)な(?:い|かっ|く)|ません|(?<!ま|必)ず"
    r"|않|없|못|^안$|아니|ไม่"
)
_HEDGING = regex.compile("如果|除非|可能|也许|避免|拒绝|取消|かもしれ|場合")
_NUMERAL = regex.compile(
    r"\p{N}|[二两三四五六七八九十百千万][个楼层号点天月年周元块次人台岁度分時階円日回]"
)
_IDENTIFIER = regex.compile(
    r"^`|^--?\p{L}|^[@#$~.]\p{L}|\w_|_\w|\w[@=\\(\[]\S|://|::|^/\w|\w/\S*[./]\w|\w{2}\.\w{2}"
    r"|^\p{Ll}+\p{Lu}|\p{Ll}{2}\p{Lu}\p{Ll}+\p{Lu}|^\p{L}\S*\d"
)
_CLITIC = regex.compile(r"['’](?:s|d|m|re|ve|ll)$")


def bare(word: str) -> str:
    return _CLITIC.sub("", word.casefold())


def is_dense(word: str) -> bool:
    return _DENSE_WORD.match(word) is not None


def is_grammar(word: str) -> bool:
    """Whether it only holds a sentence together, which is less than most fillers do."""
    return bare(word) in STOP_WORDS or _CHINESE_FILLER.fullmatch(word) is not None


def role_of(word: str) -> Role:
    return _remembered(word) if len(word) < 32 else _role_of(word)


def _role_of(word: str) -> Role:
    lower = bare(word)
    if _CHINESE_FILLER.fullmatch(word):
        return Role.FILLER
    if lower in _NEGATIONS or _NEGATING.search(lower):
        return Role.NEGATION
    if _IDENTIFIER.search(word):
        return Role.IDENTIFIER
    if _NUMERAL.search(word) or lower.partition("-")[0] in NUMBER_WORDS:
        return Role.NUMBER
    if (lower in _HEDGES and word != "May") or _HEDGING.search(word):
        return Role.HEDGE
    if lower in _BOUNDS:
        return Role.BOUND
    is_acronym = len(word) > 1 and word.isupper() and word.isalpha()
    is_sign = not any(map(str.isalnum, word))
    return Role.FILLER if is_sign or (lower in _FILLERS and not is_acronym) else Role.CONTENT


_remembered = lru_cache(maxsize=1 << 14)(_role_of)
