"""Airflow's FAB auth manager, which keeps users and roles in its database."""

import subprocess
import sys

FAB = {
    "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
    "AIRFLOW__DATABASE__EXTERNAL_DB_MANAGERS": "airflow.providers.fab.auth_manager.models.db.FABDBManager",
    "AIRFLOW__FAB__AUTH_RATE_LIMITED": "false",
}


def create_users(airflow, password, roles):
    airflow.wait("the API server", lambda: airflow.api.get("/api/v2/version").is_success)
    for user, role in roles.items():
        create = ["users", "create", "-u", user, "-p", password, "-r", role, "-e", f"{user}@example.com"]
        command = [sys.executable, "-m", "airflow", *create, "-f", user, "-l", user]
        subprocess.run(command, env=airflow.environment, check=True, capture_output=True)
