from memsvc.ranking.passages import best_sentence, passage, sentences, units

TEXT = "One came. Two left!  Three said 3.5 is fine.\nFour\n仓库在三楼。钥匙在门口。"


def texts(text):
    return [text[start:end] for start, end in sentences(text)]


def test_sentences_end_at_stops_and_lines():
    assert texts(TEXT) == [
        *("One came.", "Two left!", "Three said 3.5 is fine.", "Four"),
        *("仓库在三楼。", "钥匙在门口。"),
    ]


def test_text_without_stops_is_cut_and_none_is_lost():
    for text in ("word " * 200, "x" * 1000, "蟹" * 500):
        pieces = texts(text)
        assert max(map(len, pieces)) < 70
        assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_a_passage_grows_around_its_sentence_as_far_as_it_may():
    spans = sentences(TEXT)
    assert passage(TEXT, spans, 1, len, 5) == "Two left!"
    assert passage(TEXT, spans, 1, len, 20) == "One came. Two left!"
    assert passage(TEXT, spans, 1, len, 1000) == TEXT


def test_terms_choose_without_the_model():
    assert best_sentence(TEXT, sentences(TEXT), {"钥匙": 2.0}, None, None) == 5


def test_the_model_chooses_within_the_window():
    def cosines(judged):
        return [{"One came.": 0.9, "Two left!": 0.2, "Four": 0.5}.get(each, 0) for each in judged]

    assert best_sentence(TEXT, sentences(TEXT), {"boat": 2.0}, (10, 49), cosines) == 3


def test_text_without_spaces_is_not_cut_within_a_value():
    for joint in (",", "|"):
        text = joint.join(f'"key_{n}":{{"port":{8000 + n}.25}}' for n in range(200))
        ends = [end for _, end in sentences(text)[:-1]]
        assert len(ends) > 50
        assert not [end for end in ends if text[end - 1].isdigit() and text[end] in ".0123456789"]


def test_the_number_of_an_item_stays_with_its_words():
    assert texts("Two faults:\n1. No tests.\n2. No docs.") == [
        *("Two faults:", "1. No tests.", "2. No docs."),
    ]


def test_a_wrapped_line_a_lead_in_and_a_retort_are_not_parted():
    joined = ["You must never\ntake both.", "Avoid:\nRaw eggs.", "It was booked. but it closed."]
    text = "\n".join(["Hello.", *joined, "Bye."])
    assert [text[start:end] for start, end in units(text)] == ["Hello.", *joined, "Bye."]


def test_an_item_comes_under_each_of_its_lead_ins():
    text = "Hello. For the dog:\n\n1. Give:\n  - rice\n2. Avoid:\n  - salt\n  - grapes\nBye."
    spans = units(text)
    assert passage(text, spans, len(spans) - 2, len, 1) == "For the dog: …\n2. Avoid: …\n- grapes"
    assert passage(text, spans, len(spans) - 1, len, 1) == "Bye."
