"""The headline figures, each a comparison between methods measured in the same run."""

import numpy as np
import pandas as pd
from methods import METHODS

OURS, OPAQUE = "counterfoil", "counterfoil_opaque"
RIVALS, TIGHT, CLOSEST = "counterfoil_rivals", "counterfoil_tight", "counterfoil_closest"
NICE = "nice_sparsity"
BLACK_BOX = [NICE, "nice_proximity", "pace", "dice_random"]


def ratios(tables: dict[str, pd.DataFrame]) -> pd.Series:
    """`tables` maps a task's name to the table that run.py prints. Ratios need both methods."""
    measures = pd.concat(tables).unstack()  # rows: tasks; columns: (measure, method)
    distance, batch, alone = (
        measures[name].reindex(columns=list(METHODS))
        for name in ("distance", "batch_ms", "alone_ms")
    )
    peer_batch, peer_alone = batch[BLACK_BOX].min(axis=1), alone[BLACK_BOX].min(axis=1)
    by_task = {
        "distance / NICE": distance[OURS] / distance[NICE],
        "distance / NICE, with rivals": distance[RIVALS] / distance[NICE],
        "distance / NICE, durability 0": distance[TIGHT] / distance[NICE],
        "closest: distance / treecf exact": distance[CLOSEST] / distance["treecf_exact"],
        "batch speed / fastest peer, bare function": peer_batch / batch[OPAQUE],
        "batch speed / treecf": batch["treecf"] / batch[OURS],
        "one fact: speed / fastest peer": peer_alone / alone[OURS],
        "one fact: speed / fastest peer, bare function": peer_alone / alone[OPAQUE],
    }
    return np.exp(np.log(pd.DataFrame(by_task)).mean()).dropna()  # over the tasks on which both ran
