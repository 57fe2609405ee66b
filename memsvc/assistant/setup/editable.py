"""The base class of configuration documents whose text and parsed value are edited together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

Keys = Sequence[str | int]  # the path from the root to a value


def value_at(value: Any, keys: Keys) -> Any:
    """Return the nested value at a path of keys and indexes, or `None` if there is none."""
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value


class Editable(ABC):
    text: str
    value: Any

    def get(self, keys: Keys) -> Any:
        return value_at(self.value, keys)

    def set(self, keys: Keys, value: Any) -> None:
        """Set the value at `keys`, creating missing parents. An index just past an array's end
        appends."""
        old = self.get(keys)
        if old == value:
            return
        if isinstance(old, dict) and isinstance(value, dict):
            for name, member in value.items():
                self.set([*keys, name], member)
            for name in old.keys() - value.keys():
                self.remove([*keys, name])
        elif self.get(keys[:-1]) is None:
            self.set(keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value})
        else:
            self._put(keys, value)

    @abstractmethod
    def remove(self, keys: Keys) -> None: ...

    @abstractmethod
    def is_empty(self, keys: Keys) -> bool:
        """True if the object or array at `keys` is empty, so that removing it loses nothing."""

    @abstractmethod
    def _put(self, keys: Keys, value: Any) -> None:
        """Replace or add a value whose parent exists."""
