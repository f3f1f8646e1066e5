"""The same work on this machine's cores or on a Dask cluster."""

from paleotype.parallel.executor import Executor, Workers

__all__ = ["Executor", "Workers"]
