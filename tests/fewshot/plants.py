"""Small inputs that the few-shot and Utonia tests share."""

import torch

from petiole.nets.utonia import Utonia, UtoniaConfig

TINY_UTONIA = {
    "in_channels": 9,
    "order": ("z", "hilbert-trans", "z-trans", "hilbert"),
    "stride": (2,),
    "enc_depths": (2, 1),
    "enc_channels": (24, 36),
    "enc_num_head": (2, 2),
    "enc_patch_size": (64, 64),
    "mlp_ratio": 2,
    "rope_base": 10,
}


def tiny_checkpoint(seed=0):
    """Random weights in the layout of Utonia's released file."""
    torch.manual_seed(seed)
    return {"config": dict(TINY_UTONIA), "state_dict": Utonia(UtoniaConfig(**TINY_UTONIA)).state_dict()}
