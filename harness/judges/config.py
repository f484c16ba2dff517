"""What a judge's YAML file may say."""

from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from harness.errors import unknown
from harness.judges.base import JudgeKind
from harness.models.loading import EXAMPLE_MODEL
from harness.records import Record
from harness.templates import Settings

CriterionName = Annotated[str, StringConstraints(pattern=r"^\w[\w -]{0,38}\w$")]


class _Keys(Record):
    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))
        return given


class CriterionConfig(_Keys):
    description: str
    weight: float = Field(default=1.0, gt=0)


class LabelledExample(Record):
    """A case with its label: a grade from 0 to 1, or for two outputs 0 (the first), 0.5 (a tie) or 1."""

    id: str
    question: str
    target: str | None
    outputs: list[str]
    label: float
    note: str | None


class JudgeConfig(_Keys):
    """A prompted judge, or a jury."""

    kind: JudgeKind | None = None
    model: str | None = None
    instructions: str | None = None
    prompt: str | None = None
    reference: bool = True
    settings: Settings = Field(default_factory=dict)
    logprobs: bool = False
    scale: tuple[float, float] | None = None
    criteria: dict[CriterionName, CriterionConfig] = Field(default_factory=dict)
    examples: list[str] = Field(default_factory=list)
    members: list[str] = Field(default_factory=list)

    @field_validator("examples", mode="before")
    @classmethod
    def _allow_one_file(cls, given: Any) -> Any:
        files = [given] if isinstance(given, str) else given
        if not (isinstance(files, list) and all(isinstance(each, str) for each in files)):
            raise ValueError("name a table of labelled cases, as in mistakes.csv or labels.csv#q3,q7")
        return files

    @field_validator("criteria", mode="before")
    @classmethod
    def _allow_plain_descriptions(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: {"description": one} if isinstance(one, str) else one for name, one in given.items()}

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.members:
            if extra := sorted(self.model_fields_set - {"members", "kind"}):
                raise ValueError(f"a jury has only members and a kind. Move {extra[0]} to a member's file.")
            return self
        if not self.model:
            raise ValueError(f"a judge needs a model, such as `model: {EXAMPLE_MODEL}`, or a jury's members.")
        if self.prompt is not None and self.instructions is not None:
            raise ValueError("instructions go into the built-in prompt. Move them into your own prompt.")
        if (self.scale or self.criteria) and (self.logprobs or self.kind == "pairwise"):
            raise ValueError("scale and criteria are for rubric judges, but this one is pairwise.")
        if self.logprobs and self.kind == "rubric":
            raise ValueError("logprobs is for pairwise judges, but this one has `kind: rubric`.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("scale runs from the lowest grade to the highest, such as [1, 5].")
        return self
