"""The public pages: a flow map, the guarantee in plain words, and the published files."""

from waymask_server.portal.routes import PublicationSource, add_portal

__all__ = ["PublicationSource", "add_portal"]
