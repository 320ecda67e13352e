"""The static status page under the dumps root. It is fit to publish."""
