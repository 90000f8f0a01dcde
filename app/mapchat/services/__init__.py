"""Layers that live on a server. Each is fetched whole into a copy on disk, which `formats` then reads like any file."""
