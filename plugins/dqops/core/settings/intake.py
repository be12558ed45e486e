"""Settings of intake."""

from dqops.core.yaml_file import Strict


class Keys(Strict):
    pass


class Checks(Strict):
    pass
