"""Settings of repair."""

from dqops.core.yaml_file import Strict


class Keys(Strict):
    pass


class Checks(Strict):
    pass
