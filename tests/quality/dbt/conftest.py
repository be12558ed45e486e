import pytest

from dbt_shop import make_shop


@pytest.fixture
def shop(project, db):
    """A dbt project just after a clean `dbt build`. Ask for it before `ctx`, which reads dqops.yaml."""
    return make_shop(project, db)
