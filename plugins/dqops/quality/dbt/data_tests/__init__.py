"""Run a dbt project's data tests on the check engine, with the verdicts and counts that `dbt test` gives."""
