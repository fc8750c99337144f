"""Prefect flows. Each runs the steps of tidings.service as tasks, and holds no logic of its own."""

import os

# Prefect reads these as it is imported, and reports usage unless both are set.
os.environ.update(PREFECT_SERVER_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1")
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
os.environ.setdefault("PREFECT_LOGGING_EXTRA_LOGGERS", "tidings")
os.environ.setdefault("PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW", "ignore")  # worker threads log too
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
os.environ.setdefault("OMP_NUM_THREADS", "1")
