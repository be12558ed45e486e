"""PostgreSQL and Airflow on this machine's loopback, for `dqops demo`, `dqops up` and the tests."""
