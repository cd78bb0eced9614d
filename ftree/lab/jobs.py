"""Many fits on parts of a table: on joblib, with progress in view."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import attrs
import numpy as np

from ftree import threads
from ftree.conventions import name_of, require
from ftree.data import Table
from ftree.data.matching import recoded
from ftree.recipes.learner import Fitted, Learner, needs_of
from ftree.tree import Model

T = TypeVar("T")

log = logging.getLogger("ftree")
_REPORT_EVERY = 2.0  # seconds


def run_all(
    name: str,
    jobs: Sequence[tuple[Callable[[Table], T], Table]],
    n_jobs: int | None,
    *,
    promptly: bool = False,
) -> Iterator[T]:
    """Yield each job's result for its table, from whichever joblib backend is active.

    The results come in order, or `promptly`: each as soon as it is ready.
    """
    joblib = require("joblib", f"ftree.lab.{name}")
    threads.check_jobs(n_jobs)
    backend, _ = joblib.parallel.get_active_backend()
    dask = getattr(backend, "client", None)
    several = joblib.effective_n_jobs(None if dask else n_jobs) > 1
    if promptly and several and not backend.supports_return_generator:
        raise ValueError(
            "this joblib back end returns no fit until all are done, so a checkpoint would keep "
            'none; use the default, "loky"'
        )
    started = reported = time.monotonic()
    with progress_in_view(), ExitStack() as undo:
        log.info("%s: %d fits to do", name, len(jobs))
        sent: dict[Table, Table | str] = {table: table for _, table in jobs}
        if dask and several:
            sent = {table: undo.enter_context(_on_workers(dask, table)) for table in sent}
        each = 1 if several else n_jobs
        # The multiprocessing backend can neither pickle a lambda nor return results one by one.
        portable = partial(joblib.wrap_non_picklable_objects, keep_wrapper=False)
        returns = {"return_as": "generator_unordered", "batch_size": 1}
        if not (promptly and several):
            returns = {"return_as": "generator" if backend.supports_return_generator else "list"}
        calls = (joblib.delayed(_run)(portable(job), sent[table], each) for job, table in jobs)
        for done, result in enumerate(joblib.Parallel(n_jobs, **returns)(calls), 1):
            if (now := time.monotonic()) > reported + _REPORT_EVERY or done == len(jobs):
                log.info("%s: %d of %d fits in %.0f s", name, done, len(jobs), now - started)
                reported = now
            yield result


def _run(job: Callable[[Table], T], table: Any, thread_count: int | None) -> T:
    if isinstance(table, str):
        table = require("distributed", "Dask").get_worker().plugins[table].table
    with threads.limit(thread_count):
        return job(table)


@contextmanager
def _on_workers(client: Any, table: Table) -> Iterator[str]:
    """Keep a table on every Dask worker, under a name.

    Dask would drop an idle worker's copy of an argument, even a scattered one, and send it again.
    """
    plugin = require("distributed", "Dask").WorkerPlugin()
    name = f"ftree-{uuid.uuid4()}"
    plugin.table = table
    client.register_plugin(plugin, name)
    try:
        yield name
    finally:
        client.unregister_worker_plugin(name)


@contextmanager
def progress_in_view() -> Iterator[None]:
    """Show INFO messages, unless the logger was given a level of its own."""
    with ExitStack() as undo:
        if log.level == logging.NOTSET:
            log.setLevel(logging.INFO)
            undo.callback(log.setLevel, logging.NOTSET)
        if not log.hasHandlers():
            log.addHandler(handler := logging.StreamHandler())
            undo.callback(log.removeHandler, handler)
        yield


def fit_part(recipe: Learner[Fitted], part: Table) -> Fitted:
    """Fit some rows of a table, knowing no level that occurs only in the other rows."""
    if (task := needs_of(recipe).task) not in (None, part.task):
        raise ValueError(f"the recipe is for {task}, but the task is {part.task}")
    features = list(part.schema.features)
    for i, feature in enumerate(features):
        if feature.kind == "nominal":
            codes = np.unique(part.x[:, i])
            levels = [feature.levels[int(code)] for code in codes[codes == codes].tolist()]
            features[i] = attrs.evolve(feature, levels=levels)
    schema = attrs.evolve(part.schema, features=features)
    tree = recipe.fit(attrs.evolve(part, schema=schema, x=recoded(part, features)))
    if not isinstance(tree, Model) or tree.classes_by_target != part.classes:
        raise TypeError(
            f"{name_of(recipe)} must return a Tree or a Forest with the table's classes"
        )
    return tree
