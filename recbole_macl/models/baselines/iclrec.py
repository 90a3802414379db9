"""ICLRec (Chen et al., WWW 2022)."""

import numpy as np
import torch
from recbole.data.interaction import Interaction
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize

from recbole_macl.data.batches import HISTORY, LENGTH, Examples
from recbole_macl.models.baselines.options import ICLRecOptions
from recbole_macl.models.baselines.transformer import TransformerScorer
from recbole_macl.nn.id_views import mixed_view
from recbole_macl.nn.nce import nce
from recbole_macl.nn.padding import at_last, real_positions, without_padding

_SHARES = 0.2, 0.7, 0.2  # crop, mask, reorder
_CLUSTERED = 20_000


class ICLRec(TransformerScorer):
    """SASRec, a contrast between two views, and a contrast between each view and its session's intent cluster.

    Departures: the main loss is softmax cross-entropy on the examples that every model gets, not a binary loss. The
    paper's vectors take in the padding positions; here an intent is the mean of the real positions, and views are
    contrasted by their last position. k-means starts once an epoch, on a sample of the examples.
    """

    options: ICLRecOptions
    centroids: Tensor

    def _last_and_mean(self, history: Tensor, lengths: Tensor) -> Tensor:
        """[B, 2, d]"""

        def read(vectors: Tensor, sizes: Tensor) -> Tensor:
            states = self.encoder.states(vectors)
            mean = (states * real_positions(sizes, vectors.shape[1])[..., None]).sum(1) / sizes[:, None]
            return torch.stack([at_last(states, sizes), mean], 1)

        return without_padding(read, history, lengths, table=self.item_vectors())

    @torch.no_grad()
    def begin_epoch(self, examples: Examples) -> None:
        self.eval()
        rows = torch.randperm(len(examples))[:_CLUSTERED].split(2048)
        batches = (examples.batch(part.numpy()).to(self.device) for part in rows)
        intents = torch.cat([self._last_and_mean(batch[HISTORY], batch[LENGTH])[:, 1] for batch in batches])
        points = intents.cpu().numpy()
        clusters = min(self.options.intents, len(np.unique(points.round(3), axis=0)))
        means = KMeans(clusters, init="random", n_init=1, max_iter=20, random_state=int(torch.randint(2**31, ())))
        self.centroids = torch.from_numpy(means.fit(points).cluster_centers_).to(intents.device)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        history, lengths, options = interaction[HISTORY], interaction[LENGTH], self.options
        views = (
            (history, lengths),
            *(mixed_view(history, lengths, torch.randint_like(lengths, 3), _SHARES) for _ in range(2)),
        )
        plain, one, other = self._last_and_mean(*map(torch.cat, zip(*views, strict=True))).chunk(3)
        intent = normalize(self.centroids)[torch.cdist(plain[:, 1].detach().float(), self.centroids).argmin(1)]
        to_intent = sum(nce(view[:, 1], intent, options.contrast_temperature) for view in (one, other)) / 2
        return (
            self.softmax_loss(plain[:, 0], self.item_vectors(), interaction)
            + options.session_weight * nce(one[:, 0], other[:, 0], options.contrast_temperature)
            + options.intent_weight * to_intent
        )
