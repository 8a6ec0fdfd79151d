"""Count tokens without a tokenizer, erring high."""

import re

_PIECE = re.compile(r" ?([A-Z]?[a-z]+)| ?[!-/:-~]|[ \t]+|.", re.DOTALL)
# Letters and clusters that are rare in English, which is what tokenizers pack best.
_COSTLY = re.compile(r"[jkqxz]|[aiu](?=[aiu])|[^aeiouy](?=[^aeiouy]{2})")


def count_tokens(text: str) -> int:
    total = 0
    for piece in _PIECE.finditer(text):
        if word := piece[1]:
            total += min(len(word), (len(word) + 2 * len(_COSTLY.findall(word)) + 2) // 3)
        else:
            total += 1 if piece[0].isascii() else len(piece[0].encode(errors="replace"))
    return total


def clip(text: str, tokens: int) -> str:
    """The longest start of the text that fits, marked if it was cut."""
    head = text[: 4 * tokens]
    if head == text and count_tokens(text) <= tokens:
        return text
    low, high = 0, len(head)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (
            (middle, high) if count_tokens(head[:middle] + "...") <= tokens else (low, middle - 1)
        )
    return head[:low].rstrip() + "..." if low else ""
