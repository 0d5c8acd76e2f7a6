"""Reads WorkflowEngine.NET XML."""

from paraph.engine.scheme.formats.wfe.elements import is_xml, xml_text
from paraph.engine.scheme.formats.wfe.process import read_xml

__all__ = ["is_xml", "read_xml", "xml_text"]
