"""dqops keeps a PostgreSQL warehouse honest from Airflow."""
