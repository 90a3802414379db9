"""The pool of augmentation techniques (section 4.2.1 of the paper), and the hook that adds to it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torchvision.transforms import v2

from recbole_macl.content.languages import join_words, split_words
from recbole_macl.content.photos import as_square
from recbole_macl.data.atomic_format import MODALITIES
from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.randomness import borrowed_globals, seed_globals


@dataclass(frozen=True)
class Technique:
    name: str
    modality: str
    # Changes one text or one [3, size, size] uint8 photo. None leaves it to the masked language model, in batches.
    change: Callable[[Any], Any] | None
    built_in: bool = True

    @property
    def view(self) -> str:
        return f"{self.modality}_{self.name}"

    def apply(self, sources: Sequence[Any], seeds: Sequence[int]) -> list[Any]:
        """Each source is changed under its own seed, so that its neighbours make no difference."""
        assert self.change is not None
        results = []
        with borrowed_globals():
            for source, seed in zip(sources, seeds, strict=True):
                seed_globals(seed)
                results.append(self.change(source))
        return results


def _crop(photo: torch.Tensor) -> torch.Tensor:
    """Remove up to 15% at each side."""
    size = photo.shape[-1]
    top, left, bottom, right = (torch.rand(4) * 0.15 * size).int().tolist()
    return v2.functional.resized_crop(photo, top, left, size - top - bottom, size - left - right, [size, size])


def _max_pool(photo: torch.Tensor) -> torch.Tensor:
    pooled = torch.nn.functional.max_pool2d(photo[None], 4)
    return v2.functional.resize(pooled[0], list(photo.shape[1:]))


@cache
def _word_augmenter(action: str) -> Any:
    from nlpaug.augmenter.word import RandomWordAug  # Seconds to import.

    return RandomWordAug(action=action, tokenizer=split_words, reverse_tokenizer=join_words)


def _by_nlpaug(augmenter: Any, text: str) -> str:
    result = augmenter.augment(text)
    return str(result[0] if result and isinstance(result, list) else result or "").strip() or text


def _letters(text: str) -> str:
    return text.lower().replace(" ", "")


def _swap(text: str) -> str:
    """Two swaps can undo each other, so try again while nothing has changed."""
    attempts = (_by_nlpaug(_word_augmenter("swap"), text) for _ in range(5))
    return next((swapped for swapped in attempts if _letters(swapped) != _letters(text)), text)


# Names that stand for several techniques: every one, those that the user has registered, and none.
_GROUPS = "all", "registered", "none"
_POOL = {
    technique.name: technique
    for technique in (
        Technique("hflip", "image", v2.functional.horizontal_flip),
        Technique("cropping", "image", _crop),
        Technique("noise", "image", v2.GaussianNoise(sigma=0.05)),
        Technique("blur", "image", v2.GaussianBlur(5, sigma=(1.0, 2.0))),
        Technique("pooling", "image", _max_pool),
        Technique("swap", "text", _swap),
        Technique("deletion", "text", lambda text: _by_nlpaug(_word_augmenter("delete"), text)),
        Technique("substitution", "text", None),
        Technique("insertion", "text", None),
    )
}


def register_augmentation(name: str, modality: str, augmenter: Any) -> None:
    """Add a technique, which ``convert`` then turns into the view ``<modality>_<name>``.

    For ``"text"``, give a function from string to string or an nlpaug augmenter. For ``"image"``, give a
    function from PIL image to PIL image or a torchvision transform. Draw from the global generators of ``random``,
    NumPy or torch: they are seeded for each item.
    """
    if modality not in MODALITIES:
        raise UserError(f"The modality of {name} must be image or text, not {modality}.")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _GROUPS:
        raise UserError(f"{name!r} cannot name a technique: use lower-case letters, digits and underscores.")
    if name in _POOL and _POOL[name].built_in:
        raise UserError(f"{name} is a built-in technique. Choose another name.")

    def change_text(text: str) -> str:
        changed = _by_nlpaug(augmenter, text) if hasattr(augmenter, "augment") else augmenter(text)
        if not isinstance(changed, str):
            raise UserError(f"The technique {name} returned {type(changed).__name__}, not a string.")
        return changed.strip() or text

    def change_photo(photo: torch.Tensor) -> torch.Tensor:
        takes_tensors = type(augmenter).__module__.startswith("torchvision")
        changed = augmenter(photo.clone() if takes_tensors else v2.functional.to_pil_image(photo))
        return as_square(v2.functional.to_pil_image(changed) if torch.is_tensor(changed) else changed, photo.shape[-1])

    _POOL[name] = Technique(name, modality, change_text if modality == "text" else change_photo, built_in=False)


def techniques_named(names: Sequence[str]) -> list[Technique]:
    for name in names:
        if name not in (*_POOL, *_GROUPS):
            raise UserError(f"There is no technique {name}.{did_you_mean(name, _POOL)} There are: {', '.join(_POOL)}.")
    return [
        technique
        for name, technique in _POOL.items()
        if name in names or "all" in names or ("registered" in names and not technique.built_in)
    ]
