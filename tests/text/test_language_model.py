from memsvc.text import language_model
from memsvc.text.language_model import load_identifier

TEXTS = ("Der Ofen wird montags geheizt", "the kiln glaze", "窯は月曜日に焚く", "")


def ranks(identifier):
    return [identifier.rank(text) for text in TEXTS]


def test_the_saved_model_ranks_alike_and_a_damaged_one_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    unpacked, unpackings = load_identifier(), []
    monkeypatch.setattr(
        language_model.LanguageIdentifier,
        "from_model_file",
        lambda file: unpackings.append(file) or unpacked,
    )
    assert ranks(load_identifier()) == ranks(unpacked)
    assert not unpackings

    [saved] = tmp_path.rglob("tk_output.npy")
    saved.write_bytes(saved.read_bytes()[:1000])
    assert ranks(load_identifier()) == ranks(load_identifier()) == ranks(unpacked)
    assert len(unpackings) == 1

    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: saved)  # no folder fits there
    assert load_identifier() is unpacked


def test_a_release_that_keeps_other_arrays_works_without_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    other = object()
    monkeypatch.setattr(language_model.LanguageIdentifier, "from_model_file", lambda _: other)
    assert load_identifier() is other
