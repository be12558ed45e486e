"""Settings of suggest."""

from dqops.core.yaml_file import Strict


class Keys(Strict):
    pass
