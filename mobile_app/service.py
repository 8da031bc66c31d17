"""Where Android starts the recording service."""

from waymask_app.devices.android_service import serve

serve()
