"""Where a phone starts the app."""

from waymask_app.launch import run_on_phone

run_on_phone()
