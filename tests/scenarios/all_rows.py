"""The rows of rows.py and of every rows_*.py."""

from importlib import import_module
from pathlib import Path

_MODULES = [import_module(f"{__package__}.{path.stem}") for path in sorted(Path(__file__).parent.glob("rows*.py"))]
STUCK = [row for module in _MODULES for row in getattr(module, "STUCK", [])]
HEALTHY = [row for module in _MODULES for row in getattr(module, "HEALTHY", [])]
