"""Lists for all users in one table, beside implicit's batch recommend and a COPY of its result."""

import time

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares

from accuracy.paper.peers import Factors
from accuracy.paper.tasks import Task
from results import Row, speedup
from speed import database, pgvector

K = 10
GOAL = 3


def seconds_with_dpt(model: str) -> float:
    database.run(f"""
        DROP TABLE IF EXISTS everyone, lists;
        CREATE TABLE everyone AS SELECT DISTINCT user_id FROM {model};
        ANALYZE everyone""")
    return database.run(f"""
        CREATE TABLE lists AS
        SELECT user_id, item_id, score FROM everyone, dpt_recommend(user_id, {K}, '{model}')""")


def seconds_with_implicit(task: Task, factors: Factors) -> float:
    model = AlternatingLeastSquares(factors.users.shape[1], num_threads=database.THREADS)
    model.user_factors, model.item_factors = factors
    bought = task.train.matrix(task.train.target)
    users = np.arange(len(factors.users))
    database.run("DROP TABLE lists; CREATE TABLE lists (user_id int8, item_id int8, score real)")

    started = time.perf_counter()
    items, scores = model.recommend(users, bought[users], N=K)
    head = [("fields", ">i2"), ("user_size", ">i4"), ("user", ">i8"), ("item_size", ">i4")]
    rows = np.zeros(items.size, [*head, ("item", ">i8"), ("score_size", ">i4"), ("score", ">f4")])
    rows["fields"], rows["user_size"], rows["item_size"], rows["score_size"] = 3, 8, 8, 4
    rows["user"], rows["item"], rows["score"] = users.repeat(K), items.ravel(), scores.ravel()
    pgvector.copy_binary("lists", rows)
    return time.perf_counter() - started


def all_users(task: Task, factors: Factors) -> Row:
    work = f"Lists for all {task.train.users:,} users, {task.name}"
    ours = seconds_with_dpt(task.name)
    theirs = seconds_with_implicit(task, factors)
    return speedup(work, ours, "implicit's batch and COPY", theirs, GOAL)
