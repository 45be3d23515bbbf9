"""Run as a script. Usage: __main__.py FILE:FUNCTION FILE:INPUTS"""

import importlib
import importlib.util
import sys
from pathlib import Path

# Under a name of its own, so that none of its modules hides one of the user's.
PACKAGE = "_kernhone_validate_function"

sys.dont_write_bytecode = True  # an edit within a second would otherwise go unseen
del sys.path[0]
spec = importlib.util.spec_from_file_location(PACKAGE, Path(__file__).with_name("__init__.py"))
assert spec and spec.loader
sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[PACKAGE])
importlib.import_module(f"{PACKAGE}.runner").main(*sys.argv[1:])
