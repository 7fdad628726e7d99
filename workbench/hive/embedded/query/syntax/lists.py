"""Lists with commas, which queries and other statements write alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")


class ListReader(ABC):
    @abstractmethod
    def take(self, *choices: str) -> str:
        """Pass whichever of these comes next, and give it; else an empty string."""

    @abstractmethod
    def expect(self, *choices: str) -> str:
        """`take`, or a syntax error."""

    def separated(self, read: Callable[[], Item]) -> list[Item]:
        items = [read()]
        while self.take(","):
            items.append(read())
        return items

    def listed(self, read: Callable[[], Item]) -> list[Item]:
        """`(item, item, ...)`"""
        self.expect("(")
        items = self.separated(read)
        self.expect(")")
        return items
