"""What the caller asks of a file."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import attrs

from ftree.conventions import check_choice
from ftree.data.frames import Frame, unique_names
from ftree.data.spellings import MISSING
from ftree.tree import Feature, Model
from ftree.tree.flat import needed_features


def _marks(missing: str | Iterable[object] | None) -> frozenset[str] | None:
    if missing is None:
        return None
    return frozenset(map(str, [missing] if isinstance(missing, str) else missing)) | {""}


@attrs.frozen
class Request:
    """The options of `read_csv`, and those of the command: the `levels` that it declares for some
    columns, the columns that it wants `verbatim`, and the `side` columns of a tree's objective."""

    encoding: str | None = None
    separator: str | None = None
    missing: frozenset[str] | None = attrs.field(default=None, converter=_marks)
    header: bool | None = None
    decimal: str | None = None
    day_first: bool | None = None
    nominal: str | Iterable[str] = ()
    numeric: str | Iterable[str] = ()
    ignore: str | Iterable[str] = ()
    tree: Model | None = None
    levels: Mapping[str, Sequence[str]] = attrs.field(factory=dict)
    verbatim: Sequence[str] = ()
    side: Sequence[str] = ()

    def __attrs_post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("day_first", self.day_first, (None, True, False))
        if self.header is not None and not isinstance(self.header, bool):
            raise TypeError(f"header must be True, False or None, got {self.header!r}")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n\0'):
            raise ValueError(
                f"separator must be one character, such as ';', got {self.separator!r}"
            )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"encoding must be a name such as 'utf-8', got {self.encoding!r}"
            ) from None

    def find(self, option: str, names: Sequence[str]) -> set[int]:
        """Return the positions of the columns that `nominal`, `numeric` or `ignore` names."""
        frame = Frame(unique_names(names), 0, names.__getitem__)
        return frame.find_all(getattr(self, option), option)

    @property
    def marks(self) -> frozenset[str]:
        return self.missing or MISSING

    @property
    def known_names(self) -> list[str]:
        if not self.tree:
            return []
        return [*(feature.name for feature in self.tree.schema.features), *self.tree.schema.targets]

    @cached_property
    def features(self) -> dict[str, Feature]:
        """The columns whose kind is settled: declared, or tested or predicted by the tree."""
        features = [Feature(name, "nominal", levels) for name, levels in self.levels.items()]
        if self.tree:
            # As nominal, a target gives numbers if it can, and never stops a prediction.
            targets = self.tree.schema.targets
            classes = self.tree.classes_by_target or [(0,)] * len(targets)
            for target, labels in zip(targets, classes, strict=True):
                features.append(Feature(target, "nominal", labels))
            features += needed_features(self.tree).values()
            if dict(self.tree.objective.settings).get("adjusted"):  # its loss reads every feature
                features += [own for own in self.tree.schema.features if not own.is_categorical]
        return {feature.name: feature for feature in features}
