"""A saved index holds terms, cues and token counts, so they may change only with its `VERSION`.

After raising that, record what it stands for, and delete the older file:

    python -m tests.index.test_golden
"""

import json
from hashlib import blake2b
from pathlib import Path

from memsvc.api.records import id_text
from memsvc.index.documents import document_of
from memsvc.index.version import VERSION
from memsvc.text import analyzer, cues, token_estimate
from memsvc.text.common_words import EVERYDAY
from memsvc.v1.record_pb2 import Record, Witness, Wording

GOLDEN = Path(__file__).with_name(f"golden-{VERSION}.json")
TEXTS = (
    "The neighbours were generously organizing their running races, and it's what they don't do.",
    "Universities added skies, dying news, pasted evenings and geologists' emergencies.",
    "I'm sure we've met; you'll say they'd left. She isn’t Ana’s cousin.",
    "Call getUserById, parseHTTPResponse or snake_case_name on GitHub; ask IT in the US.",
    r"See src/main/app-config.yaml, C:\Users\bo, std::vector, ana@example.org and C++ or C#.",
    "v2.10.3 takes 512MB, 30ms and 1,250,000 rows at 99.5% (RS256, x86_64).",
    'def load(self):\n\t\treturn self._cache.get("key")\n\n\n    # {[<=>]} ...',
    "9f86d081884c7d659a2feaa0c55ad015 dGhlIHF1aWNrIGJyb3du xkcd rhythm queueing",
    "Kubernetes idempotency with memoization, sharding and a webhook",
    "Did the ferry leave?",
    "open /search?q=ferry",
    "we met Ondine there",
    "it is called “the barn”",
    "it rained yesterday",
    "it rained last night",
    "we spoke the other day",
    "it froze this morning",
    "built in 1998",
    "due in 2031",
    "leaves at 9:45",
    "Die Straße führt über Köln zur Datenbanksicherung.",
    "Café crème à Łódź, Ørsted, İzmir, Đà Nẵng; ﬁne ＡＢＣ soft\u00adhyphen – ½",
    "Склад находится на третьем этаже, ґанок. Η αποθήκη είναι εδώ.",
    "أين المستودع؟ המחסן כאן",
    "गोदाम यहाँ है คลังสินค้า საწყობი",
    "仓库在三楼吗？倉庫龘",
    "サーバーは東京にあります。창고는 삼층에",
    "Shipped 🚀 👩‍💻 ❤️",
)


def digest(values):
    return blake2b(repr(sorted(values)).encode(), digest_size=8).hexdigest()


def derived_from(text):
    sighting = Witness(source="Code-Reviews", session_id="chat", count=1)
    wording = Wording(text=text, witnesses=[sighting])
    record = Record(id=id_text(1), wordings=[wording], tags=["Deploys"], metadata={"team": "ops"})
    document = document_of(record, b"", 0)
    record.key = "depot"
    return {
        "terms": " ".join(analyzer.terms(text)),
        "name": analyzer.name_of(text),
        "cues": " ".join(cues.cues_in(text)),
        "tokens": document.tokens,
        # What rounding would hide.
        "tokens of 100": token_estimate.estimate(" ".join([text] * 100)),
        "term hashes": digest(document.terms.items()),
        "facet hashes": digest(document.facets | document_of(record, b"", 0).facets),
    }


def derived():
    """The samples cover the rules. No sample could cover the lists, so those count whole."""
    lists = {
        "stop words": analyzer.STOP_WORDS,
        "time words": cues._TIME_WORDS,
        "everyday words": EVERYDAY,
        "prices of scripts": token_estimate.SCRIPTS.items(),
        "prices of frequent characters": token_estimate.FREQUENT,
    }
    digests = {name: digest(values) for name, values in lists.items()}
    return digests | {text: derived_from(text) for text in TEXTS}


def test_what_an_index_holds_changes_only_with_its_version():
    assert GOLDEN.exists(), "run python -m tests.index.test_golden"
    assert derived() == json.loads(GOLDEN.read_bytes()), "saved indexes are stale: raise VERSION"


if __name__ == "__main__":
    recorded = json.dumps(derived(), ensure_ascii=False, indent=1)
    with GOLDEN.open("x", encoding="utf-8") as file:  # never over a version that is recorded
        print(recorded, file=file)
