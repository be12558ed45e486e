from real_airflow import airflow, airflow_home, bot, dsn, project_root, running_airflow, task_logs, xcom

__all__ = ["airflow", "airflow_home", "bot", "dsn", "project_root", "running_airflow", "task_logs", "xcom"]
