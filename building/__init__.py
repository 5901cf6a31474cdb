"""The build of the extensions, which setup.py runs. The sdist has this folder; a wheel does not."""
