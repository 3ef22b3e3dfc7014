"""Eval trials on a Dask cluster: `gauntlet eval run --executor dask://HOST:PORT`."""

import gauntlet


@gauntlet.hookimpl(optionalhook=True)
def gauntlet_eval_executors() -> dict[str, str]:
    return {"dask": "gauntlet_evals_dask.pool:dask_pool"}
