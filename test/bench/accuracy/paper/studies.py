"""What each part of dpt adds, and how it copes with noise, on the leave-one-out splits."""

from collections.abc import Iterable, Iterator

import numpy as np
import psycopg

from accuracy.paper.noise import bury, click_of, detection, plant, purchases_alone
from accuracy.paper.served import CAVEATS, SAMPLED, load, run_dpt
from accuracy.paper.tasks import Task
from accuracy.training import train
from trainer import Options


def print_row(method: str, figures: Iterable[float], note: str) -> None:
    print(f"| {method} | {' | '.join(f'{figure:.4f}' for figure in figures)} | {note} |")


def print_header(task: Task) -> None:
    columns = ["Method", "Full HR@10", "Full NDCG@10"]
    if task.name in SAMPLED:
        columns += ["Sampled HR@10", "Sampled NDCG@10"]
    print(f"\n### {task.name}{CAVEATS.get(task.name, '')}\n")
    print(f"| {' | '.join(columns)} | Notes |\n|{'---|' * (len(columns) + 1)}")


def report_dpt(
    database: psycopg.Connection, task: Task, name: str, options: Options, seeds: int
) -> None:
    runs = [run_dpt(database, task, options, seed) for seed in range(1, seeds + 1)]
    ndcgs = [run[1] for run in runs]
    print_row(name, np.mean(runs, axis=0), f"full NDCG {min(ndcgs):.4f} to {max(ndcgs):.4f}")


def report_noise(database: psycopg.Connection, task: Task, options: Options, seeds: int) -> None:
    for name, variant in (("purchases alone", purchases_alone(task)), ("buried", bury(task))):
        load(database, variant)
        report_dpt(database, variant, name, options, seeds)
    load(database, plant(task))
    click = task.behavior_names[click_of(task.train)]
    query = """SELECT user_id::bigint, item_id::bigint, probability, dropped
               FROM dpt_noise('events') WHERE behavior = %s"""
    runs = []
    for seed in range(1, seeds + 1):
        train(database, {"seed": seed, **options})
        runs.append(detection(task.train, database.execute(query, (click,)).fetchall()))
    auc, planted, real = np.mean(runs, axis=0)
    print(
        f"\nPlanted clicks: AUC {auc:.3f}; {planted:.1%} of them dropped, {real:.1%} of the real."
    )


def ablations(task: Task) -> Iterator[tuple[str, Options]]:
    yield "default", {}
    yield "no relation graphs", {"neighbors": 0}
    yield "no denoising", {"delta": 0.5}
    yield "no prompt", {"prompt": "none"}
    yield "no learned similarity", {"similarity": "inner_product"}
    for behavior, name in enumerate(task.behavior_names):
        if behavior != task.train.target:
            yield f"no {name}", {"behaviors": [b for b in task.behavior_names if b != name]}


def report_ablation(database: psycopg.Connection, task: Task, options: Options, seeds: int) -> None:
    load(database, task)
    for name, changes in ablations(task):
        report_dpt(database, task, name, {**options, **changes}, seeds)


def report_alone(database: psycopg.Connection, task: Task, options: Options, seeds: int) -> None:
    load(database, task)
    report_dpt(database, task, "dpt", options, seeds)


STUDIES = {"ablation": report_ablation, "noise": report_noise, "alone": report_alone}
