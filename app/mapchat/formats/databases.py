"""Reads what a GeoPackage or a File Geodatabase says about its coded fields."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import pyogrio

from mapchat.formats.domains import Codebook, Domain, Subtype, code_text
from mapchat.formats.gdal_datasets import GDAL_ERRORS

_GEOPACKAGE_CODES = (
    "SELECT constraint_name AS domain, CAST(value AS TEXT) AS code, description AS words "
    "FROM gpkg_data_column_constraints WHERE constraint_type = 'enum'"
)


def geopackage_codebook(dataset: str, domain_names: Mapping[str, str]) -> Codebook:
    """`domain_names` has each coded field's domain, by the field's name in lower case."""
    domains: dict[str, dict[str, str]] = defaultdict(dict)
    for row in _rows(dataset, sql=_GEOPACKAGE_CODES) if domain_names else ():
        if row["words"]:
            domains[row["domain"]][row["code"]] = row["words"]
    return Codebook({field: domains[name] for field, name in domain_names.items()})


def geodatabase_codebook(dataset: str, layer: str, domain_names: Mapping[str, str]) -> Codebook:
    """Takes `domain_names` as `geopackage_codebook` does."""
    domains: dict[str, Domain] = {}
    table = Element("none")
    for item in _rows(dataset, layer="GDB_Items", columns=["Name", "Definition"], LIST_ALL_TABLES="YES"):
        text = item["Definition"] or ""
        with suppress(ParseError):
            if "CodedValueDomain" in text[:400]:
                definition = fromstring(text)
                domains[definition.findtext("DomainName", item["Name"])] = _coded_values(definition)
            elif item["Name"] == layer and "Info" in text[:200]:  # a DETableInfo or a DEFeatureClassInfo
                table = fromstring(text)
    subtypes = {
        subtype.findtext("SubtypeCode", ""): Subtype(
            subtype.findtext("SubtypeName", ""),
            {
                field.findtext("FieldName", "").lower(): domains.get(name, {})
                for field in subtype.iter("SubtypeFieldInfo")
                if (name := field.findtext("DomainName"))
            },
        )
        for subtype in table.iter("Subtype")
    }
    own = {field: domains.get(name, {}) for field, name in domain_names.items()}
    # An alias that was changed after the table was made may be only here.
    aliases = {f.findtext("Name", "").lower(): f.findtext("AliasName", "") for f in table.iter("GPFieldInfoEx")}
    return Codebook(own, table.findtext("SubtypeFieldName", "").lower(), subtypes, aliases)


def _coded_values(domain: Element) -> Domain:
    codes = {value.findtext("Code", ""): value.findtext("Name", "") for value in domain.iter("CodedValue")}
    if domain.findtext("FieldType") in ("esriFieldTypeDouble", "esriFieldTypeSingle"):
        with suppress(ValueError):
            codes = {code_text(float(code)): words for code, words in codes.items()}
    return {code: words for code, words in codes.items() if words}


def _rows(dataset: str, **options: object) -> list[dict[str, Any]]:
    """No rows if the database has no such table, as one from ArcGIS 9 has not."""
    try:
        return list(pyogrio.read_arrow(dataset, read_geometry=False, **options)[1].to_pylist())
    except GDAL_ERRORS:
        return []
