"""Gives coded fields the words for their codes, which in a geodatabase can depend on a row's subtype."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.raw import RawField

Domain = Mapping[str, str]


@dataclass(frozen=True)
class Subtype:
    name: str
    domains: Mapping[str, Domain]  # those that differ from the field's own


@dataclass(frozen=True)
class Codebook:
    """Field names are in lower case, and codes are written by `code_text`."""

    domains: Mapping[str, Domain] = field(default_factory=dict)
    subtype_field: str = ""
    subtypes: Mapping[str, Subtype] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)

    def applied(self, fields: Sequence[RawField]) -> list[RawField]:
        plain = {field for field in fields if not pa.types.is_nested(field.cells.type)}
        kinds = next((field.cells for field in plain if field.name.lower() == self.subtype_field), None)
        return [self._coded(field, kinds) if field in plain else field for field in fields]

    def _coded(self, field: RawField, kinds: pa.Array | None) -> RawField:
        name = field.name.lower()
        field, own = replace(field, alias=self.aliases.get(name) or field.alias), self.domains.get(name, {})
        if name == self.subtype_field and self.subtypes:
            own = {**own, **{code: subtype.name for code, subtype in self.subtypes.items()}}
        elif kinds is not None and any(name in subtype.domains for subtype in self.subtypes.values()):
            domains = {code: subtype.domains.get(name, own) for code, subtype in self.subtypes.items()}
            return _by_subtype(field, kinds, domains, own)
        return replace(field, domain=own) if own else field


def code_text(code: object) -> str:
    return str(int(code) if isinstance(code, float) and code.is_integer() else code)


def _by_subtype(field: RawField, kinds: pa.Array, domains: Mapping[str, Domain], own: Domain) -> RawField:
    """The field with one domain if each used code has one meaning, or else with words in place of its codes."""
    codes = field.cells.cast(pa.string())
    pairs = pc.binary_join_element_wise(kinds.cast(pa.string()).fill_null(""), codes, " ")
    used = pc.unique(pairs).drop_null()
    parts = [pair.split(" ", 1) for pair in used.to_pylist()]
    meanings = [(code, domains.get(kind, own).get(code, code)) for kind, code in parts]
    if len(dict(meanings)) == len(set(meanings)):
        return replace(field, domain={code: words for code, words in meanings if words != code})
    return replace(field, cells=pa.array([words for _, words in meanings]).take(pc.index_in(pairs, used)))
