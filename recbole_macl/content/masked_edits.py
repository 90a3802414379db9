"""Substitution and Insertion by a masked language model.

The rule is nlpaug's: 30% of the words, at most 10, each drawn from the model's 100 likeliest. nlpaug runs the model
once for each word; here all of a text's words are masked at once, and only their logits are computed.
"""

import math
import random
from collections.abc import Sequence

import torch

from recbole_macl.content.pretrained import MAX_TOKENS, Pretrained, batches_by_length, from_hub, load_network

_SHARE, _MOST_WORDS, _CHOICES = 0.3, 10, 100


class MaskedEditor(Pretrained):
    def __init__(self, name: str, use_gpu: bool, amp: bool) -> None:
        super().__init__(name, load_network("AutoModelForMaskedLM", name), use_gpu, amp)
        self.tokenizer = from_hub("AutoTokenizer", name)
        tokens = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        self.words = [self.tokenizer.convert_tokens_to_string([token or ""]).strip() for token in tokens]
        # Special tokens, word pieces and punctuation are never drawn.
        self.banned = torch.tensor([not word.isalnum() for word in self.words])

    @torch.inference_mode()
    def edit(self, texts: Sequence[str], seeds: Sequence[int], insert: bool) -> list[str]:
        mask = self.tokenizer.mask_token
        generators = [random.Random(seed) for seed in seeds]
        words = [text.split() for text in texts]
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
                new = {}
                for place in places[row][:count]:  # Truncation may have cut later masks off.
                    weights, candidates = next(guesses)
                    old = words[row][place].lower().strip(".,;:")
                    weights = [
                        w * (self.words[c].lower() != old) + 1e-12 for w, c in zip(weights, candidates, strict=True)
                    ]
                    new[place] = self.words[generators[row].choices(candidates, weights)[0]]
                edited[row] = " ".join(_filled(words[row], new, insert))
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
