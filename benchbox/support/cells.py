"""The one rule that writers and readers of benchbox's CSV files share."""


def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return "'" + text if text.lstrip("'").lstrip().startswith(("=", "+", "-", "@")) else text
