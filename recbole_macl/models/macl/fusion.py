"""Item vectors from IDs, images and text."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from recbole_macl.nn.layers import small_linear


class GatedFusion(nn.Module):
    """Eq. 5 to 8, for any number of modalities c:

        m = W [id; c_1; c_2]        g_k = tanh(A_k m + B_k c_k)        e = id + sum of g_k * c_k

    The gates are linear in [id; c_1; c_2], so the weights are multiplied together first and the catalogue meets one
    matrix, not five. Content of another width than the model's first passes through a learned linear map.
    """

    def __init__(self, width: int, content_widths: Sequence[int], scale: float) -> None:
        super().__init__()
        self.width, self.content_widths, self.scale = width, list(content_widths), scale
        count = len(content_widths)
        self.mix = nn.Linear((1 + count) * width, width, bias=False)
        self.from_mix = nn.Linear(width, count * width, bias=False)
        self.from_own = nn.ParameterList(small_linear(width, width).weight for _ in range(count))
        fits = all(other == width for other in content_widths)
        self.resize = None if fits else nn.ModuleList(nn.Linear(other, width, bias=False) for other in content_widths)

    def forward(self, ids: Tensor, content: Tensor) -> Tensor:
        """[n, d] and [n, total content width], in rows of length 1 -> [n, d]"""
        if self.resize is not None:
            parts = content.split(self.content_widths, 1)
            content = torch.cat([resize(part) for resize, part in zip(self.resize, parts, strict=True)], 1)
        folded = self.from_mix.weight @ self.mix.weight  # In autocast's precision, which the rest then follows.
        content, plain_ids = content.to(folded.dtype), ids.to(folded.dtype)
        on_content = (folded[:, self.width :] + torch.block_diag(*self.from_own)) * self.scale
        parts = content.split(self.width, 1), on_content.split(self.width), folded[:, : self.width].split(self.width)
        # In place and a modality at a time: passes over the catalogue's memory cost as much as the products.
        for own, from_content, from_ids in zip(*parts, strict=True):
            gate = (content @ from_content.T).addmm_(plain_ids, from_ids.T).tanh_()
            ids = torch.addcmul(ids, gate, own, value=self.scale)
        return ids
