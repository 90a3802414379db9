"""What differs between languages: which models read them, where words end, and letters that a model does not know."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import regex
from anyascii import anyascii
from icu4py.breakers import WordBreaker

from recbole_macl.content import MAX_CHARACTERS

# What `auto` stands for.
ENGLISH = {
    "text_encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "mask_model": "distilbert/distilbert-base-uncased",
}
MULTILINGUAL = {
    "text_encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mask_model": "distilbert/distilbert-base-multilingual-cased",
}
# A model with a larger `unknown_share` does not read the language.
MOST_UNKNOWN = 0.1

# A lone Greek letter is a unit or a symbol.
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}\p{Common}\p{Greek}]|\p{Greek}{3}")
_ACCENTED = regex.compile(r"[^\P{Latin}a-zA-Z]")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_RUN = regex.compile(rf"{_UNSPACED}+")
_NEEDLESS_SPACE = regex.compile(rf"(?<={_UNSPACED}) (?={_UNSPACED})")


def models_for(texts: Sequence[str]) -> dict[str, str]:
    """The English models, unless over 1% of the texts use another script than Latin, or over 20% have accents."""
    count = sum(map(bool, texts))
    foreign = [text[:MAX_CHARACTERS] for text in texts if not text.isascii()]
    scripts, accents = (sum(bool(kind.search(text)) for text in foreign) for kind in (_OTHER_SCRIPT, _ACCENTED))
    return MULTILINGUAL if scripts > 0.01 * count or accents > 0.2 * count else ENGLISH


def split_words(text: str) -> list[str]:
    """Split at spaces, which keeps ``USB-C 3.1`` whole, and by ICU's dictionaries in scripts that have no spaces."""
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(WordBreaker(run[0], 'und'))} ", text).split()


def join_words(words: Sequence[str]) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def scripts_of(text: str) -> set[str]:
    """Such as LATIN, THAI or CJK, with which the Unicode name of a letter starts."""
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in set(text) if letter.isalpha()}


def spell_out(text: str, tokenizer: Any) -> str:
    """Put in Latin letters the words that the tokenizer does not know, which would otherwise all look alike to it."""
    for start, end in reversed(_unknown_words(text, tokenizer)):
        text = f"{text[:start]} {anyascii(text[start:end])} {text[end:]}"
    return text


def unknown_share(texts: Sequence[str], tokenizer: Any) -> float:
    """The share of characters, in a sample of the texts, that are in words which the tokenizer does not know."""
    texts = [text[:MAX_CHARACTERS] for text in texts[:: len(texts) // 1000 + 1]]
    unknown = sum(end - start for text in texts for start, end in _unknown_words(text, tokenizer))
    return unknown / max(1, sum(map(len, texts)))


def _unknown_words(text: str, tokenizer: Any) -> list[tuple[int, int]]:
    """Where each starts and ends. Only a fast tokenizer can tell."""
    if text.isascii() or not tokenizer.is_fast:
        return []
    tokens = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    return [
        (start, end)
        for token, (start, end) in zip(tokens["input_ids"], tokens["offset_mapping"], strict=True)
        if token == tokenizer.unk_token_id and any(map(str.isalpha, text[start:end]))
    ]
