"""Substitution and Insertion by a masked language model.

The rule is nlpaug's: 30% of the words, at most 10, each drawn from the model's 100 likeliest. nlpaug runs the model
once for each word; here all of a text's words are masked at once, and only their logits are computed.
"""

import math
import random
from collections.abc import Sequence

import regex
import torch

from recbole_macl.content.languages import join_words, scripts_of, split_words
from recbole_macl.content.pretrained import MAX_TOKENS, Checkpoint, Pretrained, batches_by_length

_SHARE, _MOST_WORDS, _CHOICES = 0.3, 10, 100
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")  # The vowels of Hindi and Thai are marks.


class MaskedEditor(Pretrained):
    def __init__(self, name: str, use_gpu: bool, amp: bool) -> None:
        checkpoint = Checkpoint.find(name)
        super().__init__(checkpoint, checkpoint.network("AutoModelForMaskedLM"), use_gpu, amp)
        self.tokenizer = checkpoint.load("AutoTokenizer")
        tokens = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        self.words = [self.tokenizer.convert_tokens_to_string([token or ""]).strip() for token in tokens]
        # Special tokens, word pieces and punctuation are never drawn.
        self.banned = torch.tensor([not _WORD.fullmatch(word) for word in self.words])
        self.scripts = [scripts_of(word) for word in self.words]

    @torch.inference_mode()
    def edit(self, texts: Sequence[str], seeds: Sequence[int], insert: bool) -> list[str]:
        mask = self.tokenizer.mask_token
        generators = [random.Random(seed) for seed in seeds]
        words = [split_words(text) for text in texts]
        places = [_choose_places(text, generator) for text, generator in zip(words, generators, strict=True)]
        masked = [
            " ".join(_filled([word.replace(mask, "") for word in text], dict.fromkeys(chosen, mask), insert))
            for text, chosen in zip(words, places, strict=True)
        ]
        tokens = self.tokenizer(masked, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        edited = list(texts)
        for rows, batch in batches_by_length(tokens, self.device):
            is_mask = batch == self.tokenizer.mask_token_id
            chances, choices = self._likeliest(batch, is_mask)
            guesses = iter(zip(chances.tolist(), choices.tolist(), strict=True))
            for row, count in zip(rows, is_mask.sum(1).tolist(), strict=True):
                new, scripts = {}, scripts_of(texts[row])
                for place in places[row][:count]:  # Truncation may have cut later masks off.
                    weights, candidates = next(guesses)
                    old = words[row][place].lower().strip(".,;:")
                    # A multilingual model also offers words in scripts that the text does not use.
                    fitting = (self.words[c].lower() != old and self.scripts[c] <= scripts for c in candidates)
                    weights = [weight * fits + 1e-12 for weight, fits in zip(weights, fitting, strict=True)]
                    new[place] = self.words[generators[row].choices(candidates, weights)[0]]
                if insert or len(words[row]) > 1:  # With its only word replaced, it would be another item's text.
                    edited[row] = join_words(_filled(words[row], new, insert))
        return edited

    def _likeliest(self, batch: torch.Tensor, is_mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        network = self.ready()

        def keep_masked(module: object, inputs: object, output: dict[str, torch.Tensor]) -> None:
            output["last_hidden_state"] = output["last_hidden_state"][is_mask][None]

        with network.base_model.register_forward_hook(keep_masked):
            logits = network(input_ids=batch).logits[0, :, : len(self.words)]
        top = logits.masked_fill(self.banned.to(batch.device), -math.inf).topk(min(_CHOICES, len(self.words)))
        return top.values.float().softmax(1), top.indices


def _choose_places(words: list[str], generator: random.Random) -> list[int]:
    within_reach = min(len(words), MAX_TOKENS // 2)
    return sorted(generator.sample(range(within_reach), min(_MOST_WORDS, math.ceil(_SHARE * within_reach))))


def _filled(words: list[str], new: dict[int, str], insert: bool) -> list[str]:
    return [(f"{new[at]} {word}" if insert else new[at]) if at in new else word for at, word in enumerate(words)]
