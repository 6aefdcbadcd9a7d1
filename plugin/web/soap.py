"""SOAP 1.1, document/literal, as `service.wsdl` describes it. `predict` answers with the XML export."""

import base64
from collections.abc import Iterable, Mapping
from importlib.resources import files
from io import BytesIO
from itertools import islice
from string import Template
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from shiftfold.adapters.output.atomic_writes import to_bytes
from shiftfold.adapters.writers.formats import xml
from shiftfold.core.data.annotations import ANNOTATIONS
from shiftfold.core.data.errors import InputError
from shiftfold.plugin import protocol
from shiftfold.plugin.fields import DEFAULT_SECTION, FIELDS, RequestField
from shiftfold.plugin.request import Request
from shiftfold.plugin.web.form import Part, build_request

ENVELOPE = "http://schemas.xmlsoap.org/soap/envelope/"
SERVICE = "urn:shiftfold:1"
MAX_ELEMENTS = 200
_FIELD_TYPES = {bool: "boolean", int: "int", float: "double"}
_XML_TYPES = {"number": "double", "distribution": "double", "flag": "boolean", "word": "string", "letter": "string"}


class SoapCall(NamedTuple):
    operation: str
    request: Request


def render_wsdl(address: str) -> str:
    """Return the WSDL. Its fields are the form's, and a residue's attributes are the annotations' columns."""
    attributes = [
        f'<xs:attribute name="{column}" type="xs:{_XML_TYPES[annotation.value_type]}"/>'
        for annotation in ANNOTATIONS.values()
        if annotation.is_tabulated
        for column in annotation.column_names
    ]
    text = (files("shiftfold.plugin.web") / "service.wsdl").read_text(encoding="utf-8")
    # The fields that the file lists itself keep their positions, for clients that pass them by position.
    fields = [field for field in FIELDS if field.is_in_form and f'<xs:element name="{field.form_name}"' not in text]
    return Template(text).substitute(
        address=escape(address, {'"': "&quot;"}),
        residue_attributes="\n        ".join(attributes),
        options=_render_elements(field for field in fields if field.section == DEFAULT_SECTION),
        export_fields=_render_elements(field for field in fields if field.section not in (DEFAULT_SECTION, None)),
    )


def _render_elements(fields: Iterable[RequestField]) -> str:
    """A list, as in a form, is comma-separated text."""
    elements = []
    for field in fields:
        xml_type = "string" if field.spec.is_list else _FIELD_TYPES.get(field.spec.item_type, "string")
        elements.append(f'<xs:element name="{field.form_name}" type="xs:{xml_type}" minOccurs="0"/>')
    return "\n          ".join(elements)


def parse_call(body: bytes) -> SoapCall:
    try:
        start_events = list(islice(iterparse(BytesIO(body), ("start",), forbid_dtd=True), MAX_ELEMENTS + 1))
    except DefusedXmlException:
        raise InputError("bad_request", "a DTD or an entity is not allowed in SOAP; leave it out") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError("bad_request", f"the XML cannot be read ({error}); send a SOAP 1.1 envelope") from None
    if len(start_events) > MAX_ELEMENTS:
        raise InputError("bad_request", f"the XML has over {MAX_ELEMENTS} elements; send the file as text, escaped")
    _, envelope = start_events[0]
    for operation in ("predict", "export"):
        call = envelope.find(f"{{{ENVELOPE}}}Body/{{{SERVICE}}}{operation}")
        if call is not None:
            return SoapCall(operation, build_request(_list_parts(call)))
    message = f"there is no `predict` or `export` of {SERVICE} in a SOAP 1.1 body; see /soap?wsdl"
    raise InputError("bad_request", message)


def _list_parts(call: Element) -> list[Part]:
    parts = [Part(child.tag.rpartition("}")[2], (child.text or "").encode(), child.get("name", "")) for child in call]
    source = next((part.content.decode() for part in parts if part.field == "source"), "") or "request"
    named_parts = [part._replace(file_name=source) if part.field == "file" else part for part in parts]
    return [part for part in named_parts if part.field != "source"]


def render_response(operation: str, request: Request) -> str:
    if operation == "predict":
        _declaration, content = xml.render_document(request.predict_chains()[0]).split("\n", 1)
    else:
        content = "".join(map(_render_file, protocol.build_response(request).get("files", ())))
    return _wrap_envelope(f'<sf:{operation}Response xmlns:sf="{SERVICE}">{content}</sf:{operation}Response>')


def _render_file(item: Mapping[str, str]) -> str:
    content = item.get("base64") or base64.b64encode(to_bytes(item.get("text", ""))).decode()
    return f"<file><name>{escape(item['name'])}</name><content>{content}</content></file>"


def render_fault(error: InputError, is_server_error: bool) -> str:
    """The error's code follows Client or Server in the fault code, after a dot."""
    code = f"soap:{'Server' if is_server_error else 'Client'}.{error.code}"
    text = escape("".join(filter(str.isprintable, str(error))))
    return _wrap_envelope(f"<soap:Fault><faultcode>{code}</faultcode><faultstring>{text}</faultstring></soap:Fault>")


def _wrap_envelope(body: str) -> str:
    opening = f'<?xml version="1.0" encoding="UTF-8"?>\n<soap:Envelope xmlns:soap="{ENVELOPE}">'
    return f"{opening}<soap:Body>{body}</soap:Body></soap:Envelope>\n"
