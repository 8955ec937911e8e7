"""Each module here is an output format, known by its name. It has:

    SUFFIX    of a file's name that implies it
    MARK      a pattern for the start of its own output, which alone -o may replace
    IS_WHOLE  whether it holds the reasons and problems. If not, they go to standard error
    DRAWS     whether it needs each CPU's times
    render()  from a Report to text
"""

import importlib
import pkgutil

FORMATS = {module.name: importlib.import_module(f"{__name__}.{module.name}")
           for module in pkgutil.iter_modules(__path__)}
