"""Settings of submissions."""

from dqops.core.yaml_file import Strict


class Keys(Strict):
    pass
