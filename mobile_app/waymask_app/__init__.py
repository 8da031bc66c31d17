"""The Kivy app for participants."""
