"""The board: the pages inside the Airflow UI. It shows what the jobs stored, and calls them for every change."""
