"""The XML itself: parsing it safely, and which elements and attributes the format has."""

import codecs
import re
from collections.abc import Collection
from dataclasses import dataclass

from lxml import etree

from paraph.engine.errors import InvalidScheme, Problem, did_you_mean

# For each element, the attributes and the children that are read.
GRAMMAR = {
    tag: (attributes.split(), children.split())
    for tag, (attributes, children) in {
        "Process": (
            "Name",
            "Actors Parameters Commands Timers Activities Transitions CodeActions Localization",
        ),
        "Actors": ("", "Actor"),
        "Actor": ("Name Rule Value", ""),
        "Parameters": ("", "Parameter"),
        "Parameter": ("Name Type Purpose InitialValue", "InitialValue"),
        "Commands": ("", "Command"),
        "Command": ("Name", "InputParameters"),
        "InputParameters": ("", "ParameterRef"),
        "ParameterRef": ("Name NameRef IsRequired DefaultValue", "DefaultValue"),
        "Timers": ("", "Timer"),
        "Timer": ("Name Type Value NotOverrideIfExists", ""),
        "Activities": ("", "Activity"),
        "Activity": (
            "Name State IsInitial IsFinal IsForSetState IsAutoSchemeUpdate",
            "Implementation PreExecutionImplementation",
        ),
        "Implementation": ("", "ActionRef"),
        "PreExecutionImplementation": ("", "ActionRef"),
        "ActionRef": ("NameRef Order ActionParameter", "ActionParameter"),
        "Transitions": ("", "Transition"),
        "Transition": (
            "Name From To Classifier AllowConcatenationType RestrictConcatenationType "
            "ConditionsConcatenationType IsFork MergeViaSetState DisableParentStateControl "
            "SubprocessInOutDefinition SubprocessName SubprocessSpecifiedParameters "
            "SubprocessStartupParameterCopyStrategy SubprocessFinalizeParameterMergeStrategy",
            "Restrictions Triggers Conditions SubprocessName SubprocessSpecifiedParameters",
        ),
        "Restrictions": ("", "Restriction"),
        "Restriction": ("Type NameRef", ""),
        "Triggers": ("", "Trigger"),
        "Trigger": ("Type NameRef", ""),
        "Conditions": ("", "Condition"),
        "Condition": (
            "Type NameRef ConditionInversion ResultOnPreExecution ActionParameter Expression",
            "ActionParameter Expression",
        ),
        "Localization": ("", "Localize"),
        "Localize": ("Type IsDefault Culture ObjectName Value", ""),
    }.items()
}
# Layout, notes, the trail of inlining, and tuning of the other engine's threads and storage.
DROPPED = re.compile(
    "Designer|(User)?Comments?|Annotations|Tags|LogEnabled|IsPredefined|NestingLevel"
    "|(CanBe|Was)Inlined|Inlined(Schemes?(Code)?|FinalActivityName)|Original(Name|SchemeCode)"
    "|(First|Last)TimeInlineName|(CodeActions)?CommonUsings|DisablePersist.*"
    r"|SubprocessStartupType|SubprocessId|\{.*"
)
REMEDIES = {
    "InlineActivity": "Export the scheme with its parts already inlined.",
    "IdleTimeout": "Use a transition with a timer instead.",
    "ExecutionTimeout": "Convert the scheme without it, then use a job with a 'timeout'.",
    "ExceptionsHandlers": "Convert the scheme without it, then use a job with 'on_error'.",
    "CalendarName": "Paraph's timers count all days and hours.",
}
UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class Element:
    """An element whose readers note each fault and carry on, so that all are reported at once."""

    xml: etree._Element
    problems: list[Problem]

    @property
    def tag(self) -> str:
        return etree.QName(self.xml).localname

    @property
    def line(self) -> int | None:
        return self.xml.sourceline

    def refuse(self, message: str) -> None:
        name = self.xml.get("Name") or self.xml.get("NameRef")
        place = f"{self.tag} '{name}'" if name else self.tag
        self.problems.append(Problem(place, message, self.line))

    def all(self, *tags: str) -> list["Element"]:
        path = "/".join("{*}" + tag for tag in tags)
        return [Element(found, self.problems) for found in self.xml.iterfind(path)]

    def by_name(self, *tags: str) -> dict[str, "Element"]:
        named: dict[str, Element] = {}
        for element in self.all(*tags):
            first = named.setdefault(element.need("Name"), element)
            if first is not element:
                element.refuse(f"This name is already used on line {first.line}.")
        return named

    def get(self, name: str) -> str | None:
        """An attribute, or the text of the child that some versions write in its place."""
        return self.xml.get(name, self.xml.findtext("{*}" + name))

    def need(self, name: str) -> str:
        if not (value := self.get(name)):
            self.refuse(f"{name} is missing.")
        return value or ""

    def choice(self, name: str, choices: Collection[str], default: str | None = None) -> str:
        value = (self.need(name) if default is None else self.get(name) or default).strip()
        for choice in choices:
            if choice.casefold() == value.casefold():
                return choice
        if value:
            self.refuse(f"{name} is '{value}', but must be one of {', '.join(choices)}.")
        return default or ""

    def flag(self, name: str) -> bool:
        return self.choice(name, ("true", "false"), "false") == "true"

    def refuse_unknown_parts(self) -> None:
        attributes, children = GRAMMAR.get(self.tag, ([], []))
        for name, value in self.xml.items():
            if value and name not in attributes and not DROPPED.fullmatch(name):
                self.refuse(f"The attribute {_cannot_convert(name, attributes)}")
        for child in self.all("*"):
            is_empty = not (len(child.xml) or child.xml.attrib or (child.xml.text or "").strip())
            # Of CodeActions only the names matter: a plugin supplies the code.
            if is_empty or DROPPED.fullmatch(child.tag) or child.tag == "CodeActions":
                continue
            if child.tag in children:
                child.refuse_unknown_parts()
            else:
                child.refuse(f"The element {_cannot_convert(child.tag, children)}")


def _cannot_convert(name: str, known: list[str]) -> str:
    advice = f" {REMEDIES[name]}" if name in REMEDIES else did_you_mean(name, known)
    return f"{name} cannot be converted.{advice}"


def is_xml(source: str | bytes) -> bool:
    if isinstance(source, str):
        return source.lstrip("\ufeff \t\r\n").startswith("<")
    return source.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"<")


def xml_text(source: str | bytes) -> str:
    if isinstance(source, bytes):
        # Without a declaration, lxml reads UTF-16 by its mark but reports UTF-8.
        declared = _parse(source).getroottree().docinfo.encoding
        source = source.decode("utf-16" if source.startswith(UTF_16_MARKS) else declared)
    return source.removeprefix("\ufeff")


def parse_process(source: str | bytes) -> Element:
    root = Element(_parse(source), [])
    if root.tag != "Process":
        message = "This is not a WorkflowEngine.NET scheme, whose root element is Process."
        raise InvalidScheme([Problem(root.tag, message, root.line)])
    root.refuse_unknown_parts()
    return root


def _parse(source: str | bytes) -> etree._Element:
    # Text is decoded already, so the encoding that it declares no longer applies.
    encoding = "utf-8" if isinstance(source, str) else None
    data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        message = f"This is not well-formed XML: {error.msg}."
        raise InvalidScheme([Problem("", message, error.lineno)]) from None
    if root.getroottree().docinfo.doctype:
        line = data.replace(b"\0", b"").partition(b"<!DOCTYPE")[0].count(b"\n") + 1
        message = "A scheme may have no DOCTYPE and no entities. Remove the declaration."
        raise InvalidScheme([Problem("DOCTYPE", message, line)])
    return root
