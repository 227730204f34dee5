"""The network of section 3.1 and its checkpoint files."""

from se2net.model.config import Config
from se2net.model.network import SE2Net

__all__ = ["Config", "SE2Net"]
