"""apx's side of the worker process, which loads the model libraries."""
