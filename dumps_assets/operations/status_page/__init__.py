"""The download site: static pages under the dumps root, which are fit to publish."""
