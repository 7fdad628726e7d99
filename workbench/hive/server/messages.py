"""Finds Hive's own sentence among the Java that surrounds it."""

import re

from workbench.errors import QueryError

_PREAMBLE = re.compile(
    r"^(?:Error (?:while \w+ statement|running query): |FAILED: |(?:Semantic|Parse)Exception:? |\[Error \d+\]: "
    r"|(?:[a-z0-9]+\.)+\w*(?:Exception|Error): ?|Execution Error, return code -?\d+ from [\w.]+\. +(?=\S)|0:0 )+"
)
_JAVA_DETAIL = re.compile(r"\n\s*(?:at |\.\.\. \d+ more)|; Query ID:|\], TaskAttempt \d+ failed")
_LONGEST = 1000


def query_error(message: str | None, stack: list[str] | None = None) -> QueryError:
    message = message or "Hive failed, and did not say why."
    return QueryError(_sentence(message), detail="\n".join([message, *(stack or [])]))


def _sentence(message: str) -> str:
    if "Vertex failed" in message:
        # The innermost cause in the first failed attempt; the rest is retries and other vertices giving up.
        first_attempt = re.split(r"TaskAttempt 1 failed|Vertex killed", message)[0]
        causes = re.findall(r"Caused by: (.*)", first_attempt) or re.findall(r"(?:Exception|Error): (.*)", message)
        message = f"A task failed: {_PREAMBLE.sub('', causes[-1])}" if causes else message
    sentence = _PREAMBLE.sub("", _JAVA_DETAIL.split(message)[0]).strip() or message
    sentence = re.sub(r"^(?:\w*Exception\(message:(.*)\))$", r"\1", sentence, flags=re.DOTALL)
    # Hive's analyser gives some positions without the word.
    sentence = re.sub(r"^(?=\d+:\d+ )", "line ", sentence)
    return sentence if len(sentence) <= _LONGEST else f"{sentence[:_LONGEST]}..."
