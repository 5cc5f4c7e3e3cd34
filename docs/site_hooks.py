"""Fits pages that are written to be read in the repository to the site that MkDocs builds."""

import re
from pathlib import Path

DOCS = Path(__file__).parent


def on_page_markdown(markdown: str, **_: object) -> str:
    """The site holds the manual alone, so a link to another file of the repository becomes text."""

    def named(link: re.Match[str]) -> str:
        text, path = link[1], link[2]
        if not (DOCS.parent / path).exists():
            raise FileNotFoundError(f"the manual links to {path}, which does not exist")
        return f"`{path}`" if text.strip("`") == path else f"{text} (`{path}`)"

    return re.sub(r"\[([^\]]+)\]\(\.\./([^)#]+)[^)]*\)", named, markdown)
