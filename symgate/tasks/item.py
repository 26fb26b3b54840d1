"""What a generated problem and a data set's row both are to the gate: an item with a key."""

import base64
import hashlib
import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

ITEMS = r"^([A-Za-z0-9_.-]+[:=][A-Za-z0-9_-]+(:[A-Za-z0-9_-]*)?( |$))+$"
"""This pattern matches what `items_text` writes. Format 2 had `=` in the rows that were copies."""


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """An item stands for a problem in a plan or a baseline, and gives away none of its text."""

    key: str
    """The key is unique in its task or data set, and outlasts any move within the file."""
    content: str
    """This hash changes with the question or the answer, and the item then pairs with nothing.

    Where a row's other cells matter too, a hash of those follows. That counts only if both sides
    have it, so giving a data set its first template keeps the pairing.
    """
    piece: str = ""
    """Items with the same piece are one piece of evidence. An item with none stands alone."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Item) or self.key != other.key:
            return False
        return self.content.startswith(other.content) or other.content.startswith(self.content)

    def __hash__(self) -> int:
        return hash(self.key)


def generated_key(level: object, number: int) -> str:
    return f"{level}.{number}"


def items_text(items: Iterable[Item]) -> str:
    return " ".join(f"{item.key}:{item.content}:{item.piece}" for item in items)


@lru_cache(maxsize=256)
def items_in(text: str) -> tuple[Item, ...]:
    return tuple(Item(*word.split(":")) for word in text.replace("=", ":").split())


def digest(value: object, length: int) -> str:
    text = unicodedata.normalize("NFC", json.dumps(value, ensure_ascii=False))
    return short_hash(text.encode(errors="surrogatepass"), length)  # An emoji may be cut in half.


def short_hash(data: bytes, length: int) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest())[:length].decode()
