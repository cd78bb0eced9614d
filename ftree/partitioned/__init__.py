"""The back end for a table whose partitions stay with Dask. Only sums come to the client.

`recipe.py` follows one fit. Collecting a Dask frame (`data/dask_frames.py`) and predicting for one
(`prediction/lazy.py`) are in the core, whose functions take any kind of table.
"""
