"""The HTTP server: uploads and erasures in, publications out, and exact figures to the operator."""

from waymask_server.collector.server import Collector, running_collector, serving

__all__ = ["Collector", "running_collector", "serving"]
