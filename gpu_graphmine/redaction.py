"""Removes credentials from the URLs in a text."""

import re

URL_SCHEME = r"[a-zA-Z][a-zA-Z0-9+]+://"
URL_OPTIONS = r"\?[\w.%-]+="


def redact_urls(text: str) -> str:
    """The text without the passwords and the options of its URLs. Either may be a credential."""
    # A password may itself contain "@" or "/", so it ends at the last "@" before the options.
    text = re.sub(rf"({URL_SCHEME})[^\s/@:]*:(?:(?!{URL_OPTIONS})\S)*@", r"\1", text)
    return re.sub(rf"({URL_SCHEME}\S*?){URL_OPTIONS}\S*?(?=[:,']?(\s|$))", r"\1", text)
