import json
import random

import pytest

from memsvc.assistant.setup.jsonc import Document

GAPS = ["", "", " ", "\n", "\r\n\t", " /* a, ] */ ", ' // b "}\n  ']
LEAVES = [1, None, True, "//no comment", "/* nor this */", 'a "quote", }', "back\\", "日本"]


def made_up(chance, depth=3):
    kind = chance.choice(["leaf", "list", "dict"]) if depth else "leaf"
    if kind == "leaf":
        return chance.choice(LEAVES)
    items = [made_up(chance, depth - 1) for _ in range(chance.randrange(4))]
    return items if kind == "list" else {f"k{n}": item for n, item in enumerate(items)}


def written(chance, value):
    """With comments, trailing commas and line breaks wherever they may stand."""

    def padded(text):
        return chance.choice(GAPS) + text + chance.choice(GAPS)

    if isinstance(value, dict):
        ends, items = (
            "{}",
            [f"{padded(json.dumps(k))}:{written(chance, v)}" for k, v in value.items()],
        )
    elif isinstance(value, list):
        ends, items = "[]", [written(chance, item) for item in value]
    else:
        return padded(json.dumps(value, ensure_ascii=False))
    trailing = chance.choice(["", ","]) if items else ""
    return padded(ends[0] + ",".join(items) + trailing + chance.choice(GAPS) + ends[1])


def test_edits_do_to_the_text_what_they_do_to_the_value():
    for seed in range(150):
        chance = random.Random(seed)
        value = {"a": made_up(chance), "b": made_up(chance)}
        document = Document(written(chance, value))
        assert document.value == value
        for step in range(5):
            keys, parent = [], value
            while parent and chance.random() < 0.7:
                key = chance.choice(
                    list(parent if isinstance(parent, dict) else range(len(parent)))
                )
                if not isinstance(parent[key], dict | list):
                    break
                keys, parent = [*keys, key], parent[key]
            present = list(parent if isinstance(parent, dict) else range(len(parent)))
            if present and chance.random() < 0.5:
                del parent[key := chance.choice(present)]
                document.remove([*keys, key])
            else:
                comments = document.text.count("/* a"), document.text.count("// b")
                key, new = (
                    len(parent) if isinstance(parent, list) else f"n{step}",
                    [made_up(chance)],
                )
                parent.append(new) if isinstance(parent, list) else parent.update({key: new})
                document.set([*keys, key], new)
                assert (document.text.count("/* a"), document.text.count("// b")) == comments
            assert Document(document.text).value == value, seed


def test_an_addition_follows_the_files_manner():
    document = Document('{\r\n\t"a": 1 // one\r\n}')
    document.set(["b", "c"], "é")
    assert document.text == '{\r\n\t"a": 1, // one\r\n\t"b": {\r\n\t\t"c": "é"\r\n\t}\r\n}'


@pytest.mark.parametrize("text", ["{,}", '{"a": [1,,]}', '{"a": 1 /* open', "{'a': 1}", "{} {}"])
def test_broken_text_is_refused(text):
    with pytest.raises(json.JSONDecodeError):
        Document(text)
