"""The commands that end by themselves, and the mistakes that stop `serve` from starting."""

import dataclasses
import json
import logging.config
import re
import shutil
import sys
from pathlib import Path

import jwt
import pytest

from paraph.cli import main
from paraph.demo.server import SCHEMES
from paraph.engine.limits import Limits
from paraph.server.listener import listen
from paraph.settings import misspelt_variables, read_settings, variable, variables
from tests.servers import SECRET, Finished

DOCS = Path(__file__).parents[2] / "docs/reference"
BROKEN = "name: broken\nactivities:\n  A:\n    transitions:\n      - { to: Nowhere }\n"
NEEDS_PLUGIN = "activities:\n  A: { actions: [Total], final: true }\n"
PLUGIN = "from paraph import Plugin\nplugin = Plugin()\nplugin.action('Total')(print)\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """In this process, for speed. A traceback would fail the test as an exception."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(logging.config, "dictConfig", lambda config: None)

    def run(*arguments, **variables):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["paraph", *map(str, arguments)])
            for name, value in variables.items():
                patch.setenv(variable(name), value)
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return Finished(1, out, err + code) if isinstance(code, str) else Finished(code, out, err)

    return run


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def test_token_signs_the_identity_roles_and_tenant(run):
    done = run("token", "Ünal", "--role", "admin", "--tenant", "acme", jwt_secret=SECRET)
    claims = jwt.decode(done.out.strip(), jwt.Key.from_secret(SECRET))
    assert (claims["sub"], claims["roles"], claims["tenant"]) == ("Ünal", ["admin"], "acme")


def test_check_reports_every_file_with_its_lines(run):
    write("broken.yaml", BROKEN)
    write("odd.yaml", "activities:\n  A: { final: true }\n  B: { final: true }\n")
    done = run("check", "broken.yaml", "missing.yaml", "odd.yaml", SCHEMES)
    assert done.code == 1
    assert re.search(r"^broken.yaml:5: .*Nowhere", done.out, re.MULTILINE)
    assert "missing.yaml: No such file or directory." in done.out
    assert "odd.yaml:3: warning: " in done.out
    assert done.out.count(": ok\n") == 4
    assert run("check", "odd.yaml").code == 0


def test_check_reads_a_directory_file_too(run):
    write("people.yaml", "users:\n  ann: { manger: bo }\n")
    done = run("check", SCHEMES, "--directory", "people.yaml")
    assert done.code == 1
    assert re.search(r"^people.yaml:2: .*'manager'", done.out, re.MULTILINE)


def test_only_check_needs_the_plugin(run):
    write("sum.yaml", NEEDS_PLUGIN)
    assert "Total" in run("check", "sum.yaml").out
    for file, spec in [
        ("own_rules.py", "own_rules:plugin"),
        ("lib/email.py", "lib/email.py:plugin"),
    ]:
        write(file, PLUGIN)
        assert run("check", "sum.yaml", "--plugin", spec) == (0, "sum.yaml: ok\n", "")
    assert sys.modules["email"].message_from_string
    assert run("diagram", "sum.yaml").out.startswith("flowchart")
    write("again.yaml", run("convert", "sum.yaml").out)
    assert run("diagram", "again.yaml") == run("diagram", "sum.yaml")


def test_schema_prints_the_api_or_the_scheme_format(run):
    assert run("schema").out == (DOCS / "schema.graphql").read_text("utf-8")
    assert "activities" in json.loads(run("schema", "--schemes").out)["properties"]


OIDC = {"oidc_issuer": "https://id.example.com", "oidc_audience": "paraph"}
MISTAKES = [
    ("serve --schemes nowhere", {}, "--schemes: There is no folder nowhere"),
    ("serve --schemes people.yaml", {}, "people.yaml is a file. Give the folder"),
    ("serve --directory bad", {}, "bad is a folder. Give a file"),
    ("serve", {"directory": "nobody.yaml"}, "PARAPH_DIRECTORY: There is no file nobody.yaml"),
    ("serve --schemes bad", {}, r"bad.broken.yaml:5: .*Nowhere"),
    ("serve --schemes twice", {}, "Two schemes are named 'purchase'"),
    ("serve --directory people.yaml", {}, r"people.yaml:2: .*Did you mean 'manager'"),
    ("serve --rules people.yaml", {}, "people.yaml:1: "),
    ("serve --db mysql://x", {}, "must look like sqlite:///"),
    ("serve --db paraph.db", {}, "must look like sqlite:///"),
    ("serve --db sqlite:///no/folder/a.db", {}, "Cannot open the database"),
    ("serve --db sqlite:///people.yaml", {}, "not a database"),
    ("serve --plugin hooks", {}, "module:attribute or file.py:attribute"),
    ("serve --plugin gone.py:plugin", {}, "There is no file gone.py"),
    ("serve --plugin gone:plugin", {}, "No module named 'gone'"),
    ("serve --plugin good.py:plugn", {}, "Did you mean 'plugin'"),
    ("serve --plugin crash.py:plugin", {}, r"at \S*crash.py:2: ZeroDivisionError"),
    ("serve --plugin typo.py:plugin", {}, r"SyntaxError.*typo.py, line 1"),
    ("serve --workers 0", {}, "--workers: .*greater than or equal to 1"),
    ("serve", {"port": "tcp://10.0.0.1:80"}, "PARAPH_PORT: .*integer"),
    ("serve", {"jwt_secret": "changeme"}, "PARAPH_JWT_SECRET: The secret could be guessed"),
    ("serve", {"secret_file": "no/folder/s"}, "PARAPH_SECRET_FILE"),
    ("serve", {"limits_page_size": "0"}, "PARAPH_LIMITS_PAGE_SIZE must be above 0"),
    ("serve", {"limits_page_size": "ten"}, "PARAPH_LIMITS_PAGE_SIZE: .*integer"),
    ("serve", {"limits_page_siez": "5"}, "Did you mean 'PARAPH_LIMITS_PAGE_SIZE'"),
    ("serve", {"origins": "app.example.com"}, "PARAPH_ORIGINS.*is not an origin"),
    ("serve", {"rule_order": "local"}, "PARAPH_RULE_ORDER: List local, global and plugin"),
    ("serve", {"wake_up_url": "amqp://x"}, "must start with redis://"),
    ("serve", {"webhooks": "https://example.com"}, "PARAPH_WEBHOOKS.*JSON"),
    ("serve", {"webhooks": '[{"url": "https://example.com"}]'}, "PARAPH_WEBHOOKS.0.secret"),
    ("serve", {"oidc_issuer": "https://id.example.com"}, "PARAPH_OIDC_AUDIENCE"),
    ("serve", OIDC | {"oidc_issuer": "http://id.example.com"}, "https://"),
    ("demo --port 70000", {}, "--port: "),
    ("token alice --role admn", {}, "Did you mean 'admin'"),
    ("token alice --expires soon", {}, "--expires: "),
    ("token alice --expires 0s", {}, "--expires: Give from 1s"),
    ("serve --plugin quits.py:plugin", {}, r"at \S*quits.py:1: SystemExit"),
    (f"check {'x' * 300}", {}, "x: File name too long"),
    ("token alice", OIDC, "Tokens come from the OIDC provider"),
    ("convert missing.xml", {}, "missing.xml: No such file"),
    ("diagram bad", {}, "bad: Is a directory"),
    ("backup copy.db", {}, "There is no database at paraph.db"),
    ("backup copy.db --db postgresql://x/y", {}, "pg_dump"),
    ("restore people.yaml", {}, "not a database"),
]


@pytest.mark.parametrize(("command", "variables", "message"), MISTAKES)
def test_a_mistake_gives_one_clear_line(run, command, variables, message):
    write("bad/broken.yaml", BROKEN)
    write("twice/copy.yaml", (SCHEMES / "purchase.yaml").read_text())
    shutil.copy(SCHEMES / "purchase.yaml", "twice")
    write("people.yaml", "users:\n  ann: { manger: bo }\n" + "#" * 200)
    write("good.py", PLUGIN)
    write("crash.py", "\n1 / 0\n")
    write("quits.py", "raise SystemExit(0)")
    write("typo.py", "def (")
    done = run(*command.split(), **{"port": "0"} | variables)
    assert (done.code, done.out) == (1, "")
    assert re.search(message, done.err), done.err
    assert len(done.err.splitlines()) == 1 or "--rules" in command, done.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("serv", "paraph: No such command 'serv'. Did you mean 'serve'"),
        ("serve --prot 1", "paraph serve: No such option: --prot .*--port"),
        ("serve --port abc", "paraph serve: .*'--port'.*integer"),
        ("token", "paraph token: Missing argument 'ID'"),
    ],
)
def test_a_wrong_flag_or_command_gives_one_line_and_code_2(run, command, message):
    done = run(*command.split())
    assert (done.code, done.out) == (2, "")
    assert re.fullmatch(f"{message}.*\n", done.err), done.err


def test_the_bare_command_gives_help_and_can_tell_its_version(run):
    assert run() == run("-h") == run("--help")
    assert "serve" in run().out
    assert re.fullmatch(r"paraph \d\S+\n", run("--version").out)


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_port_in_use_stops_a_server_before_it_makes_any_file(run, command, tmp_path):
    with listen("127.0.0.1", 0) as taken:
        done = run(command, "--port", taken.getsockname()[1])
    assert re.fullmatch(r"127.0.0.1:\d+: The port is in use\..*", done.err)
    assert list(tmp_path.iterdir()) == []


def test_a_flag_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("PARAPH_PORT", "1")
    monkeypatch.setenv("PARAPH_PLUGIN", "a:b, c.py:d")
    monkeypatch.setenv("PARAPH_LIMITS_PAGE_SIZE", "5")
    monkeypatch.setenv("PARAPH_JWT_SECRET", "")
    settings = read_settings(port=2, plugin=None)
    assert (settings.port, settings.plugin, settings.jwt_secret) == (2, ["a:b", "c.py:d"], None)
    assert settings.limits == Limits(page_size=5)


def test_a_misspelt_variable_gets_a_warning(monkeypatch):
    monkeypatch.setenv("PARAPH_JWT_SECRT", "x")
    assert misspelt_variables() == [
        "PARAPH_JWT_SECRT is not a setting. Did you mean 'PARAPH_JWT_SECRET'?"
    ]


def test_the_manual_lists_every_setting_and_each_limits_default():
    rows = dict(
        re.findall(r"^\| `(PARAPH_\w+)` \|(.*?)\|", (DOCS / "settings.md").read_text(), re.M)
    )
    assert sorted(rows) == sorted(variables())
    for name, default in dataclasses.asdict(Limits()).items():
        assert rows[variable("limits", name)] == f" `{default}` "
