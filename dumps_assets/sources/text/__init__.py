"""MediaWiki's text storage: from a content address to the text that it names, in every stored form."""

from dumps_assets.sources.text.causes import Cause, UnreadableText
from dumps_assets.sources.text.reader import Texts
from dumps_assets.sources.text.store import TextStore

__all__ = ["Cause", "TextStore", "Texts", "UnreadableText"]
