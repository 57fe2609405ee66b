"""Classifies a prompt by what it needs from memory."""

from enum import StrEnum

from memsvc.capture import features
from memsvc.capture.classifier import Head, likeliest


class Intent(StrEnum):
    """What a prompt asks for. The members are in the order of the outputs of `Head.INTENT`."""

    TASK = "task"  # anything else
    QUESTION = "question"  # asks for a fact
    PAST = "past"  # asks about what was said or done
    RESUME = "resume"  # asks to go on where the last session stopped


def intent_of(prompt: str) -> Intent:
    return list(Intent)[likeliest(Head.INTENT, features.of_prompt(prompt))]
