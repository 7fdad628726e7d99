"""Text that is awkward for SQL, shells, spreadsheets and delimited files."""

from hypothesis import strategies as st

PIECES = [
    *"'\"`\\;%#=-,|:\t\n\r \0\x01\ufeff\uffffé漢😀aN",
    *("--", "/*", "*/", "${x}", "${hivevar:x}", "${hiveconf:fs.defaultFS}", "%(v)s", "..", "\\N", "\\u0041", "NULL"),
]
awkward_text = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=8).map("".join)
