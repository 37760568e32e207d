"""The base of every group of settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Task = Literal["translation", "summarization"]
SENTENCE_BREAK = "<n>"  # between the sentences of a summary, which stays on one line


class Options(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
