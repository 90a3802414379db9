"""The paper's image encoder, whose weights come from torchvision and not from Hugging Face."""

import pickle
from pathlib import Path

import torch
import torchvision

from recbole_macl.content.cache import writable_cache
from recbole_macl.errors import UserError
from recbole_macl.files import cache_folder


def is_googlenet(name: str) -> bool:
    return name.lower() == "googlenet" or name.endswith((".pth", ".pt"))


def load_googlenet(name: str) -> torch.nn.Module:
    url = torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.url
    # The published weights have the auxiliary heads, and expect the network to transform its input.
    network = torchvision.models.GoogLeNet(aux_logits=True, transform_input=True, init_weights=False)
    try:
        if name.lower() == "googlenet":
            cached = cache_folder() / "encoders"
            folder = str(cached if (cached / Path(url).name).is_file() else writable_cache("encoders"))
            weights = torch.hub.load_state_dict_from_url(url, folder, "cpu", check_hash=True, weights_only=True)
        else:
            weights = torch.load(Path(name).expanduser(), map_location="cpu", weights_only=True)
        network.load_state_dict(weights)
    except (OSError, RuntimeError, EOFError, TypeError, pickle.UnpicklingError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(
            f"Cannot load GoogLeNet ({reason}). Fetch {url} and give the file as --image_encoder."
        ) from error
    network.fc = torch.nn.Identity()
    return network
