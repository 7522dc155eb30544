"""Fits RecTools' SASRec and writes its top-10 lists. It runs in the environment of
requirements-sasrec.txt, and exchanges the files that accuracy/sequence/sasrec.py describes."""

import argparse
import copy
import json
import logging
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from rectools.models.nn.transformers.lightning import TransformerLightningModule

K = 10
NO_ITEM = -1
MAX_SEQUENCE_LENGTH = 50
EARLY_STOPPING_EPOCHS = 4
SETTINGS = {"n_blocks": 2, "n_heads": 2, "n_factors": 64, "dropout_rate": 0.3, "lr": 0.004}


class UnpaddedSoftmaxModule(TransformerLightningModule):
    """RecTools' softmax loss without the logits of padding, which would take most of its time."""

    def training_step(self, batch: dict[str, torch.Tensor], batch_idx: int) -> torch.Tensor:
        item_vectors = self.torch_model.item_model.get_all_embeddings()
        has_target = batch["y"] != 0
        queries = self.torch_model.encode_sessions(batch, item_vectors)[has_target]
        return torch.nn.functional.cross_entropy(queries @ item_vectors.T, batch["y"][has_target])


class CpuTimeLimit(Callback):
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline

    def on_train_batch_end(self, trainer: Trainer, *_: object) -> None:
        trainer.should_stop |= time.process_time() > self.deadline


def create_trainer(deadline: float, **_: object) -> Trainer:
    return Trainer(
        accelerator="cpu",
        callbacks=[CpuTimeLimit(deadline)],
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )


def create_dataset(sequence: np.ndarray, item: np.ndarray, **features: object) -> Dataset:
    """The row index serves as the time, so that events with equal times keep their order."""
    interactions = {
        Columns.User: sequence,
        Columns.Item: item,
        Columns.Weight: 1.0,
        Columns.Datetime: pd.to_datetime(np.arange(len(item)), unit="s"),
    }
    return Dataset.construct(pd.DataFrame(interactions), **features)


def create_training_set(arrays: dict[str, np.ndarray]) -> tuple[Dataset, int]:
    """Also returns the sequence length. Longer histories are split, or RecTools would truncate."""
    user, item = arrays["train_user"], arrays["train_item"]
    by_user = pd.Series(user).groupby(user)
    length = int(np.clip(by_user.size().quantile(0.95), 2, MAX_SEQUENCE_LENGTH))
    chunk = by_user.cumcount(ascending=False).to_numpy() // (length + 1)
    sequence = user * (chunk.max() + 1) + chunk
    tokens = pd.DataFrame(
        {"id": arrays["token_item"], "feature": "token", "value": arrays["token"]}
    )
    tokens = tokens[tokens.id.isin(item)]
    features = {"item_features_df": tokens, "cat_item_features": ["token"]} if len(tokens) else {}
    return create_dataset(sequence, item, **features), length


def recommend(model: SASRecModel, arrays: dict[str, np.ndarray], name: str) -> np.ndarray:
    """[queries × K] for the query set `name`, padded with NO_ITEM."""
    query, item = arrays[f"{name}_query"], arrays[f"{name}_item"]
    lists = np.full((query.max() + 1, K), NO_ITEM)
    exclude_seen = bool(arrays[f"{name}_exclude_seen"])
    rows = model.recommend(
        np.unique(query),
        create_dataset(query, item),
        K,
        exclude_seen,
        on_unsupported_targets="ignore",
    )
    lists[rows[Columns.User], rows[Columns.Rank] - 1] = rows[Columns.Item]
    return lists


def fit(arrays: dict[str, np.ndarray], cpu_seconds: float) -> tuple[SASRecModel, list[dict]]:
    """Returns the model of the epoch with the best validation NDCG, and a record per epoch."""
    started = time.process_time()
    dataset, length = create_training_set(arrays)
    model = SASRecModel(
        **SETTINGS,
        session_max_len=length,
        lightning_module_type=UnpaddedSoftmaxModule,
        get_trainer_func=create_trainer,
        get_trainer_func_kwargs={"deadline": started + cpu_seconds},
        recommend_torch_device="cpu",
    )
    epochs, best_index = [], 0
    while time.process_time() < started + cpu_seconds or not epochs:
        model.fit_partial(dataset, min_epochs=0, max_epochs=1)
        hits = recommend(model, arrays, "validation") == arrays["validation_target"][:, None]
        ndcg = float(np.mean(hits @ (1 / np.log2(np.arange(K) + 2))))
        epochs.append({"cpu_seconds": time.process_time() - started, "ndcg": ndcg})
        print(f"SASRec, epoch {len(epochs)}: {epochs[-1]['cpu_seconds']:.0f} s, NDCG {ndcg:.4f}")
        if ndcg >= epochs[best_index]["ndcg"]:
            best_index, best_weights = (
                len(epochs) - 1,
                copy.deepcopy(model.torch_model.state_dict()),
            )
        elif len(epochs) - 1 - best_index >= EARLY_STOPPING_EPOCHS:
            break
    model.torch_model.load_state_dict(best_weights)
    return model, epochs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("cpu_seconds", type=float, help="the limit of the fit")
    parser.add_argument("query_sets", nargs="+")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    # Further threads would add CPU time without adding work.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    seed_everything(0)
    arrays = dict(np.load(arguments.directory / "input.npz"))
    model, epochs = fit(arrays, arguments.cpu_seconds)
    lists = {name: recommend(model, arrays, name) for name in arguments.query_sets}
    np.savez(arguments.directory / "lists.npz", **lists)
    (arguments.directory / "epochs.json").write_text(json.dumps(epochs))


if __name__ == "__main__":
    main()
