"""Count tokens without a tokenizer, erring high."""

import re

_PIECE = re.compile(r" ?(?P<word>[A-Z]?[a-z]+)| ?[!-/:-~]|[ \t]+|.", re.DOTALL)
# Letters and clusters that are rare in English, which is what tokenizers pack best.
_COSTLY = re.compile(r"[jkqxz]|[aiu](?=[aiu])|[^aeiouy](?=[^aeiouy]{2})")
_LETTERS_PER_TOKEN = 3
MOST_CHARACTERS_PER_TOKEN = 4
_ELLIPSIS = "..."


def count_tokens(text: str) -> int:
    """An estimate of the tokens that a model needs for the text, for keeping to a budget."""
    total = 0
    for piece in _PIECE.finditer(text):
        if word := piece["word"]:
            weight = len(word) + 2 * len(_COSTLY.findall(word))
            rounded_up = (weight + _LETTERS_PER_TOKEN - 1) // _LETTERS_PER_TOKEN
            total += min(len(word), rounded_up)
        elif piece[0].isascii():
            total += 1
        else:  # at worst, each byte is a token
            total += len(piece[0].encode(errors="replace"))
    return total


def clip(text: str, tokens: int) -> str:
    """The longest start of the text that fits, marked if it was cut."""
    head = text[: MOST_CHARACTERS_PER_TOKEN * tokens]
    if head == text and count_tokens(text) <= tokens:
        return text
    # A binary search for the length.
    low = 0
    high = len(head)
    while low < high:
        middle = (low + high + 1) // 2
        if count_tokens(head[:middle] + _ELLIPSIS) <= tokens:
            low = middle
        else:
            high = middle - 1
    if not low:
        return ""
    return head[:low].rstrip() + _ELLIPSIS
