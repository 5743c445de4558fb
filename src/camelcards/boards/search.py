"""How a name is matched when someone looks for it."""

import unicodedata

# Unicode takes none of these apart.
_PLAINER = str.maketrans("\u2018\u2019\u02bc`\u201c\u201d\u2010\u2013øłđħ\u0131", "''''\"\"--oldhi")


def searchable(text: str) -> str:
    """Without case, accents, curly quotes or doubled spaces."""
    apart = unicodedata.normalize("NFKD", text.replace("\xb4", "'")).casefold()
    bare = "".join(each for each in apart if not unicodedata.combining(each))
    return " ".join(bare.translate(_PLAINER).split())
