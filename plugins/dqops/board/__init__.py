"""The board: dqops's pages in the Airflow UI. It shows what the jobs stored, and calls the jobs to make any change."""
