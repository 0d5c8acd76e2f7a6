"""What WorkflowEngine.NET files load as, and which are refused."""

import pytest

from paraph.engine.errors import InvalidScheme
from paraph.engine.scheme.formats.wfe import is_xml
from paraph.engine.scheme.load import KnownNames, load_scheme
from tests.scheme.formats.samples import (
    OTHERWISE,
    action,
    activity,
    allow,
    condition,
    expression,
    final,
    fork,
    initial,
    parameter,
    pre_execution,
    process,
    refusals,
    role,
    tag,
    transition,
)

SMALL = process(initial("Prüfung"), final("Done"), transition("Prüfung", "Done", command="Go"))


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{SMALL}'


def around(*parts):
    return process(initial("A"), final("B"), *parts)


@pytest.mark.parametrize(
    "source",
    [
        SMALL.encode(),
        SMALL.encode("utf-8-sig"),
        SMALL.encode("utf-16"),
        SMALL.replace("\n", "\r\n").encode(),
        f"\ufeff{declared('utf-16')}".encode("utf-16-be"),
        declared("windows-1252").encode("cp1252"),
        declared("utf-16"),
        f"\ufeff{declared('utf-8')}",
        f"\n  {SMALL}",
        f"<!-- a note -->{SMALL}",
        SMALL.replace("True", "true"),
        SMALL.replace("<Process", '<Process xmlns="urn:example"'),
    ],
    ids=range(12),
)
def test_a_file_reads_the_same_however_it_was_saved(source):
    loaded = load_scheme(source)
    assert loaded.document == {
        "name": "sample",
        "activities": {
            "Prüfung": {"transitions": [{"command": "Go", "allow": "anyone", "to": "Done"}]},
            "Done": {"final": True},
        },
    }
    assert load_scheme(loaded.source).document == loaded.document


@pytest.mark.parametrize("source", ["name: a", b"name: a", "{}".encode("utf-16"), ""])
def test_yaml_is_not_taken_for_xml(source):
    assert not is_xml(source)


def test_a_process_without_a_name_takes_the_files():
    source = process(initial("A"), Name=None)
    assert load_scheme(source, fallback_name="leave").scheme.name == "leave"


def test_the_initial_activity_comes_first_wherever_it_stands():
    source = process(final("B"), initial("A"), transition("A", "B"))
    assert load_scheme(source).scheme.initial == "A"


def test_layout_notes_and_unused_declarations_are_dropped():
    designer = tag("Designer", X=10, Y=20, Hidden=False)
    decorated = process(
        designer,
        tag("Comments", tag("Comment", designer, Name="Note", Value="Ask finance")),
        tag("Actor", Name="Unused", Rule="NobodySuppliesThis"),
        tag("Timer", Name="Unused", Type="Interval", Value="-1"),
        tag("CodeAction", "<ActionCode>return;</ActionCode>", Name="Unused", Type="Action"),
        initial("Prüfung", designer, tag("ExceptionsHandlers"), WasInlined=True, UserComment="x"),
        final("Done", tag("Annotations", tag("Annotation", Name="colour")), OriginalName="End"),
        transition("Prüfung", "Done", designer, command="Go", Name="Go_1", IsFork=False),
        Tags="",
        CanBeInlined=False,
        LogEnabled=True,
        CalendarName="",
    )
    assert load_scheme(decorated).document == load_scheme(SMALL).document


@pytest.mark.parametrize(
    "doctype",
    [
        "<!DOCTYPE Process>",
        '<!DOCTYPE Process [<!ENTITY word "A">]>',
        '<!DOCTYPE Process SYSTEM "process.dtd">',
    ],
)
def test_a_doctype_is_refused(doctype):
    [(message, line)] = refusals(f"<!-- note -->\n{doctype}\n{SMALL}")
    assert "no DOCTYPE and no entities" in message
    assert line == doctype


def test_a_file_named_by_an_entity_is_never_read(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("<unbalanced>")
    source = f'<!DOCTYPE Process [<!ENTITY x SYSTEM "{secret.as_uri()}">]><Process>&x;</Process>'
    [(message, _)] = refusals(source)
    assert "no DOCTYPE and no entities" in message


def test_broken_xml_is_refused_at_its_line():
    [(message, line)] = refusals(SMALL.replace("</Activities>", "</Activitys>"))
    assert "not well-formed" in message
    assert line == "</Activitys>"


def test_bytes_in_the_wrong_encoding_are_refused():
    with pytest.raises(InvalidScheme, match="not well-formed"):
        load_scheme(SMALL.encode("cp1252"))


def timed(kind, value):
    return around(tag("Timer", Name="T", Type=kind, Value=value), transition("A", "B", timer="T"))


def acting(name, argument):
    return process(initial("A", action(name, argument)))


@pytest.mark.parametrize(
    ("source", "message", "line"),
    [
        ("<definitions />", "root element is Process", "<definitions"),
        (process(activity("A")), "IsInitial", "<Process"),
        (around(initial("C")), "'A' already is", 'Name="C"'),
        (around(activity("A", State="Again")), "already used on line 3", "Again"),
        (around(tag("Calendars", tag("Week"))), "Calendars cannot be converted", "<Calendars"),
        (process(initial("A"), CalendarName="Office"), "count all days", "<Process"),
        (around(activity("C", IsFinall=True)), "Did you mean 'IsFinal'", "IsFinall"),
        (around(activity("C", IsFinal="yes")), "IsFinal is 'yes'", "yes"),
        (around(activity("C", tag("IdleTimeout", Timer="1h"))), "IdleTimeout", "<IdleTimeout"),
        (around(transition("A", "b")), "Did you mean 'B'", "<Transition "),
        (around(tag("Transition", From="A", To="B")), "needs one Trigger", "<Transition "),
        (around(transition("A", "B", timer="Soon")), "Trigger 'Soon': No timer", "Soon"),
        (around(transition("A", "B", Classifier="Up")), "Direct, Reverse", "Up"),
        (around(transition("A", "B", tag("Condition", Type="If"))), "Type is 'If'", '"If"'),
        (around(transition("A", "B", OTHERWISE, expression("true"))), "be joined", "<Transition "),
        (around(transition("A", "B", expression("@Sum >"))), "ends too soon", "<Condition "),
        (
            around(transition("A", "B", expression("@PreviousState == 'A'"))),
            "PreviousState",
            "<Cond",
        ),
        (around(transition("A", "B", expression("@(Due:yyyy) == '2030'"))), "format", "<Cond"),
        (around(transition("A", "B"), fork("A", "B")), "neither enters nor leaves", "IsFork"),
        (around(fork("A", "B", SubprocessName="@Item")), "SubprocessName", "@Item"),
        (around(*[fork("A", "B", OTHERWISE)] * 2), "Only one fork", "IsFork"),
        (timed("Interval", "-1"), "'-1' cannot be read", "<Timer "),
        (timed("Interval", "2 moons"), "'2 moons' cannot be read", "<Timer "),
        (timed("Time", "25:00"), "time of day", "<Timer "),
        (timed("Date", "03/04/2031"), "is ambiguous", "<Timer "),
        (timed("Cron", "* * * * *"), "Type is 'Cron'", "<Timer "),
        (acting("SetParameter", "Sum=1"), "must be a JSON object", "<ActionRef"),
        (acting("SetParameter", {"Value": "1"}), "'ParameterName'", "<ActionRef"),
        (acting("SetParameter", {"Parameter": "A", "Value": "@B"}), "with @", "<ActionRef"),
        (acting("GetInbox", {"ParameterName": "A", "Take": 3}), "'Take'", "<ActionRef"),
        (acting("GetOutbox", {"ParameterName": "A", "ProcessId": "1"}), "'ProcessId'", "<Action"),
        (acting("FillApproversRoles", {"Roles": "a", "All": True}), "'All'", "<ActionRef"),
        (
            acting("FillApproversUsers", {"Users": "a", "GetUsersFrom": "FromApproversInStage"}),
            "FromApproversInStage",
            "<ActionRef",
        ),
    ],
    ids=lambda value: value[:30].replace("\n", " "),
)
def test_what_cannot_be_converted_is_refused_by_name_and_line(source, message, line):
    [(text, source_line)] = refusals(source)
    assert message in text
    assert line in source_line


def test_votes_are_not_counted_away_from_their_stage():
    source = process(
        initial("Stage", action("FillApproversUsers", {"Users": "bob"})),
        activity("Count"),
        final("Done"),
        transition("Stage", "Count", allow("Approver"), command="Approve"),
        transition("Count", "Done", condition("IsApproveComplete")),
        transition("Count", "Stage", OTHERWISE),
    )
    [(message, line)] = refusals(source)
    assert "votes are counted there" in message
    assert "IsApproveComplete" in line


def test_a_command_that_would_pass_for_a_vote_is_refused():
    source = process(
        initial("Stage", action("FillApproversUsers", {"Users": "bob"})),
        final("Done"),
        transition("Stage", "Stage", allow("Approver"), command="Approve"),
        transition("Stage", "Stage", command="Remark", Name="Remark"),
        transition("Stage", "Done", condition("IsApproveComplete")),
    )
    [(message, line)] = refusals(source)
    assert "would count as a vote" in message
    assert "Remark" in line


def test_an_otherwise_fork_that_depends_on_the_caller_is_refused():
    source = around(
        activity("C"),
        fork("A", "B", allow("Boss"), command="Go"),
        fork("A", "C", OTHERWISE, command="Go"),
    )
    [(message, line)] = refusals(source)
    assert "same restrictions" in message
    assert 'To="C"' in line


def test_all_problems_come_at_once_in_the_files_order():
    source = process(
        tag("Timer", Name="T", Type="Interval", Value="soon"),
        initial("A", tag("ExecutionTimeout", Timer="1s")),
        tag("Activity", State="Nameless"),
        transition("A", "Nowhere"),
        transition("A", "A", timer="T"),
    )
    tags = [line.split()[0] for _, line in refusals(source)]
    assert tags == ["<Timer", "<ExecutionTimeout", "<Activity", "<Transition"]


def test_each_used_name_that_no_plugin_supplies_is_reported_at_its_line():
    source = process(
        tag("Actor", Name="Boss", Rule="IsBoss"),
        initial("A", action("Stamp"), pre_execution("WriteHistory")),
        final("B"),
        transition("A", "B", allow("Boss"), allow("Author"), condition("HasBudget"), command="Go"),
        tag("CodeAction", "<ActionCode>Stamp();</ActionCode>", Name="Stamp", Type="Action"),
    )
    found = refusals(source, known=KnownNames())
    assert len(found) == 4
    for name, (message, line) in zip(
        ["IsBoss", "Stamp", "Author", "HasBudget"], found, strict=True
    ):
        assert name in message
        assert name in line


def test_a_scheme_with_no_direct_transition_is_warned_of():
    source = around(role("a"), transition("A", "B", allow("a"), command="Go", Classifier=None))
    [warning] = load_scheme(source).warnings
    assert "inbox" in warning.message
    assert 'Name="A"' in source.splitlines()[warning.line - 1]


@pytest.mark.parametrize(
    ("type", "initial_value", "schema"),
    [
        ("String", None, {"type": "string", "default": None}),
        ("String", "draft", {"type": "string", "default": "draft"}),
        ("String", '"quoted"', {"type": "string", "default": "quoted"}),
        ("String", "007", {"type": "string", "default": "007"}),
        ("String", "12", {"type": "string", "default": "12"}),
        ("String", '{"a": 1}', {"default": {"a": 1}}),
        ("System.Int32, mscorlib, Version=4.0.0.0", "12", {"type": "integer", "default": 12}),
        ("java.math.BigDecimal", "1.5", {"type": "number", "default": 1.5}),
        ("Boolean", "True", {"type": "boolean", "default": True}),
        ("DateTime?", None, {"type": "string", "default": None}),
        ("List<System.String>", '["a"]', {"default": ["a"]}),
        ("System.Nullable`1[[System.Int32, mscorlib]], mscorlib", None, {"default": None}),
        ("System.Collections.Generic.List`1[[System.String, mscorlib]]", None, {"default": None}),
        ("Acme.Order", "NaN", {"default": "NaN"}),
    ],
)
def test_a_parameter_gets_its_type_and_initial_value(type, initial_value, schema):
    source = process(parameter("P", type, InitialValue=initial_value), initial("A"))
    assert load_scheme(source).document["parameters"] == {"P": schema}
