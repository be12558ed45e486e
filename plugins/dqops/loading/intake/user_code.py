"""Load a project's own Python, named as `module:function`: parsers, and the transforms of data migrations."""

import importlib
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from dqops.loading.registry.fingerprint import Code, describe_user_code
from dqops.messages.errors import failure

_IMPORTING = threading.Lock()


def valid_reference(reference: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", reference):
        raise ValueError("must be module:function, such as parsers.city:parse")
    return reference


Reference = Annotated[str, AfterValidator(valid_reference)]


@dataclass(frozen=True)
class UserFunction:
    call: Callable[..., Any]
    code: Code
    """Of its module, and of the project's other modules that this imports."""


def load_function(root: Path, reference: str) -> UserFunction:
    """Import from the project's folder, or else from what is installed.

    The project's modules are read afresh and forgotten again, so that the code that runs is the code fingerprinted.
    """
    module_name, _, name = reference.partition(":")
    root = root.resolve()
    with _IMPORTING:
        before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(0, str(root))
        sys.dont_write_bytecode = True
        try:
            importlib.invalidate_caches()
            module = importlib.import_module(module_name)
            function = getattr(module, name)
        except Exception as error:
            raise failure(
                "intake.cannot_import", reference=reference, reason=f"{type(error).__name__}: {error}"
            ) from error
        finally:
            own = [added for added in set(sys.modules) - before if _is_in(root, added)]
            files = {getattr(sys.modules.pop(added), "__file__", None) for added in own}
            sys.path.remove(str(root))
            sys.dont_write_bytecode = wrote_bytecode
    if not callable(function):
        raise failure("intake.not_a_function", reference=reference)
    defined_in = getattr(sys.modules.get(getattr(function, "__module__", "")), "__file__", None)
    paths = [Path(file) for file in files | {getattr(module, "__file__", None), defined_in} if file]
    return UserFunction(
        function, describe_user_code(sorted(p for p in paths if p.suffix == ".py" and p.stat().st_size))
    )


def _is_in(root: Path, module_name: str) -> bool:
    """Whether the module is the project's own. Its name tells: a virtual environment may be in that folder too."""
    place = root.joinpath(*module_name.split("."))
    return place.is_dir() or place.with_suffix(".py").is_file()
