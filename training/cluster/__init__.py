"""Work on a folder of Parquet files, spread over a Dask cluster.

    files = parquet_files(folder)
    work = partial(count, model=StoredModel(stored))  # count(part, model) reads batches(part)
    with connected(scheduler, workers, folder) as client:
        for part, counts in run(client, work, parts_of(files), progress):
            ...

Dask is imported only by `connected`, so the rest serves without the extra.
"""
