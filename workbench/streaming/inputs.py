"""Which files a job reads."""


def split_patterns(text: str) -> list[str]:
    """Cut at the commas outside braces."""
    patterns, depth = [""], 0
    for character in text:
        depth += (character == "{") - (character == "}")
        if character == "," and depth <= 0:
            patterns.append("")
        else:
            patterns[-1] += character
    return patterns
