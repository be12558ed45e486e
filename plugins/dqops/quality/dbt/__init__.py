"""What dqops reads from a dbt project. dbt itself is no dependency."""
