"""Tidings: seasonal forecasts of temperature and rainfall from the state of the ocean. See `tidings.api`."""

import os

__version__ = "0.3.0"

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
)
