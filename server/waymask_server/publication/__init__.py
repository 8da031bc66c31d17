"""An epoch's private flows: the settings, the draw, and the files that are stored and served."""

from waymask_server.publication.draw import Cost, Publication, draw_publication
from waymask_server.publication.settings import PublicationSettings
from waymask_server.publication.stored import FLOWS_FILE, SUMMARY_FILE, read_flows, read_summary

__all__ = [
    "FLOWS_FILE",
    "SUMMARY_FILE",
    "Cost",
    "Publication",
    "PublicationSettings",
    "draw_publication",
    "read_flows",
    "read_summary",
]
