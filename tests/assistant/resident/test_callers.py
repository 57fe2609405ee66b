import pytest

from memsvc.assistant.resident.process import CallerSettings


def caller(**flags):
    return CallerSettings.of({"sources": ["config.toml", {}, {}, flags]})


@pytest.mark.parametrize(
    ("starter", "flags", "is_broken", "overrules"),
    [
        ({}, {"secrets": "refuse"}, False, True),
        ({"secrets": "refuse"}, {}, False, False),
        ({}, {"tls": True}, False, True),
        ({"embedder": "mistyped"}, {}, True, True),
        ({}, {"namespace": "shop"}, True, False),
        ({}, {"entailment": "off"}, False, False),
    ],
)
def test_who_gets_a_new_process(starter, flags, is_broken, overrules):
    assert caller(**flags).overrules(caller(**starter), is_broken=is_broken) == overrules
