"""The network of section 3.1, the detail stage, and their checkpoint files."""

from se2net.config import Config, DetailConfig
from se2net.model.detail import DetailNet
from se2net.model.network import SE2Net

Network = SE2Net | DetailNet


def build(config: Config | DetailConfig, pretrained: bool = False) -> Network:
    """The network that a config describes. `pretrained` downloads its backbone's published weights."""
    return SE2Net(config, pretrained) if isinstance(config, Config) else DetailNet(config, pretrained)


__all__ = ["Config", "DetailConfig", "DetailNet", "Network", "SE2Net", "build"]
