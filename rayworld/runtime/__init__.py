"""Ray: start-up, actors and Tune studies. Ray reads its environment on import, so that is arranged here."""

import os


def joins_cluster() -> bool:
    """Ray sets RAY_ADDRESS for a job's driver, and users set it to reach a running cluster."""
    return os.environ.get("RAY_ADDRESS", "") not in ("", "local")


if not joins_cluster():
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Listen on loopback only; it works on Linux too.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # These feed only the dashboard, which a private Ray leaves out.
    os.environ |= {"RAY_enable_metrics_collection": "0", "RAY_task_events_report_interval_ms": "0"}
    # Or an actor that waits for a core has all the others collect garbage.
    os.environ |= {"RAY_local_gc_min_interval_s": "600"}
    os.environ |= {"RAY_prestart_worker_first_driver": "0"}  # Tune's actors cannot use those.
    if len(os.environ.get("TMPDIR", "")) > 35:  # Ray's socket paths would pass the system's limit.
        os.environ.setdefault("RAY_TMPDIR", "/tmp")

os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # Or every worker builds an environment of its own.
os.environ |= {
    "RAY_AIR_NEW_OUTPUT": "0",  # Only the older status table takes chosen columns.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1e9",  # Spelled as in Ray. A waiting stage says so itself.
}
