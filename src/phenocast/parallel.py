"""Running tasks on threads, processes or Dask."""
