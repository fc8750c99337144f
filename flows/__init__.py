"""Prefect flows. Each runs the steps of tidings.service as tasks, and holds no logic of its own."""

import os

os.environ.setdefault("PREFECT_LOGGING_EXTRA_LOGGERS", "tidings")
os.environ.setdefault("PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW", "ignore")  # worker threads log too
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
os.environ.setdefault("OMP_NUM_THREADS", "1")
