"""OCSF's published schema, from the package that carries it."""

import functools

import jsonschema
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema


@functools.cache
def _validator(version, class_uid):
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=version))
    return jsonschema.Draft202012Validator(schema.get_class_schema(schema.lookup_class_name_from_uid(class_uid), []))


def codes_of(events):
    """Of events that must all be valid."""
    for event in events:
        _validator(event["metadata"]["version"], event["class_uid"]).validate(event)
    return [event["metadata"]["event_code"] for event in events]
