"""The one table reader and writer, and the one HTML report frame."""
