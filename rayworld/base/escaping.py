"""Users' text, made safe to show."""


def visible_lines(text: str) -> str:
    """Text that cannot steer a terminal: control characters are spelt out."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def visible(text: str) -> str:
    """The same, as one line."""
    line = " ".join(text.split())
    return line if line.isprintable() else visible_lines(line)
