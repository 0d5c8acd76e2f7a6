"""The `paraph` command. Each subcommand imports what it needs, so that all start quickly."""

import itertools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from paraph.engine.errors import InvalidInput, ParaphError, Problem, SetupError, did_you_mean

if TYPE_CHECKING:
    from paraph.engine.scheme.load import KnownNames, LoadedScheme

PROGRESS_SECONDS = 2

app = typer.Typer(
    help="Approvals and human tasks, with a live GraphQL API.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Database = Annotated[
    str | None,
    Option(
        metavar="URL", help="sqlite:///FILE or postgresql://...  [default: sqlite:///paraph.db]"
    ),
]
Plugins = Annotated[
    list[str] | None, Option(metavar="SPEC", help="module:attribute or file.py:attribute.")
]
Directory = Annotated[Path | None, Option(metavar="FILE", help="Users and agents.")]
Rules = Annotated[Path | None, Option(metavar="FILE", help="Rules that all schemes can use.")]
Port = Annotated[int | None, Option(help="0 picks a free one.  [default: 8000]")]
SchemeFile = Annotated[Path, Argument(metavar="FILE", help="A scheme in any format.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"paraph {version('paraph')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(port: Port = None) -> None:
    """Serve sample schemes, people and processes on this machine. Nothing is kept."""
    from paraph.demo.server import run_demo

    run_demo(port)


@app.command()
def serve(
    db: Database = None,
    schemes: Annotated[Path | None, Option(metavar="DIR", help="Schemes for all tenants.")] = None,
    directory: Directory = None,
    plugin: Plugins = None,
    rules: Rules = None,
    host: Annotated[str | None, Option(help="[default: 127.0.0.1]")] = None,
    port: Port = None,
    workers: Annotated[int | None, Option(help="Processes to serve with.  [default: 1]")] = None,
) -> None:
    """Run the server. Every flag is also a PARAPH_* variable."""
    from paraph.settings import read_settings

    settings = read_settings(
        db=db,
        schemes=schemes,
        directory=directory,
        plugin=plugin,
        rules=rules,
        host=host,
        port=port,
        workers=workers,
    )
    from paraph.server.launch import run_server

    run_server(settings)


@app.command()
def token(
    identity_id: Annotated[str, Argument(metavar="ID", help="Whom the token is for.")],
    role: Annotated[list[str] | None, Option(help="auditor, service or admin.")] = None,
    tenant: Annotated[str, Option(help="The tenant that it opens.")] = "default",
    expires: Annotated[str, Option(metavar="DURATION", help="As in 90m or 30d.")] = "12h",
) -> None:
    """Print a bearer token."""
    from paraph.engine.access import ROLES
    from paraph.engine.clock import SECOND
    from paraph.engine.scheme.times import parse_duration
    from paraph.settings import read_settings
    from paraph.tokens import issue_token, signing_secret

    for name in set(role or ()) - set(ROLES):
        choices = did_you_mean(name, ROLES) or f" The roles are {', '.join(ROLES)}."
        raise InvalidInput.at("--role", f"There is no role '{name}'.{choices}")
    if not identity_id or not tenant:
        raise InvalidInput.at("", "The id and the tenant must not be empty.")
    try:
        seconds = parse_duration(expires) / SECOND
    except ParaphError:
        seconds = 0
    if seconds < 1:
        raise InvalidInput.at(
            "--expires", "Give from 1s to 100 years with a unit, as in 90m or 30d."
        )
    settings = read_settings()
    if (secret := signing_secret(settings)) is None:
        reason = "Tokens come from the OIDC provider. To make your own too, set PARAPH_JWT_SECRET."
        raise InvalidInput.at("", reason)
    print(
        issue_token(
            secret,
            identity_id,
            roles=role or (),
            tenant=tenant,
            seconds=seconds,
            audience=settings.jwt_audience,
        )
    )


@app.command()
def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Schemes, or folders of them.")],
    directory: Directory = None,
    plugin: Plugins = None,
    rules: Rules = None,
) -> None:
    """Report the errors and warnings of schemes. Errors give exit code 1."""
    from paraph.engine.plugins import Extensions, SearchOrder
    from paraph.engine.scheme.load import scheme_files
    from paraph.files import read_rules
    from paraph.plugin_specs import load_plugin
    from paraph.settings import read_settings

    settings = read_settings(plugin=plugin, rules=rules)
    plugins, order = map(load_plugin, settings.plugin), SearchOrder(settings.rule_order)
    known = Extensions(plugins, read_rules(settings.rules), order).names
    paths = [each for path in files for each in (scheme_files(path) if path.is_dir() else [path])]
    if not paths:
        raise InvalidInput.at(str(files[0]), "The folder holds no .yaml, .yml, .json or .xml file.")
    passed = [_report(path, lambda file: _load(file, known).warnings) for path in paths]
    if directory:
        passed.append(_report(directory, _directory_warnings))
    raise typer.Exit(0 if all(passed) else 1)


def _directory_warnings(path: Path) -> list[Problem]:
    from paraph.engine.directory.file import read_directory
    from paraph.files import read_file

    read_file(path, read_directory)
    return []


def _report(path: Path, read_warnings: Callable[[Path], Iterable[Problem]]) -> bool:
    """Prints what is wrong with the file, and tells whether it is free of errors."""
    from paraph.files import in_file

    try:
        warnings = in_file(path, read_warnings(path))
    except InvalidInput as error:
        print(error)
        return False
    print("\n".join(f"{w.path}: warning: {w.message}" for w in warnings) or f"{path}: ok")
    return True


@app.command()
def convert(file: SchemeFile) -> None:
    """Print a WorkflowEngine.NET or RaisinDB scheme as Paraph YAML."""
    from paraph.engine.scheme.layout import to_yaml
    from paraph.files import in_file

    loaded = _load(file)
    for warning in in_file(file, loaded.warnings):
        print(f"{warning.path}: warning: {warning.message}", file=sys.stderr)
    print(to_yaml(loaded.document), end="")


@app.command()
def diagram(file: SchemeFile) -> None:
    """Print a scheme as a Mermaid diagram."""
    from paraph.engine.scheme.diagram import mermaid

    print(mermaid(_load(file).scheme).rstrip("\n"))


@app.command()
def schema(
    schemes: Annotated[
        bool, Option("--schemes", help="Print the JSON Schema of scheme files, for editors.")
    ] = False,
) -> None:
    """Print the GraphQL schema."""
    if schemes:
        import json

        from paraph.engine.scheme.editor import scheme_json_schema

        print(json.dumps(scheme_json_schema(), indent=2))
    else:
        from paraph.schema import roots

        print(roots.schema)


@app.command()
def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="The copy to write.")], db: Database = None
) -> None:
    """Copy a SQLite database, also while it is being served."""
    from paraph.engine.store.backup import back_up
    from paraph.settings import read_settings

    with _progress(f"Writing {file}"):
        back_up(read_settings(db=db).db, file)
    print(f"Wrote {file}.")


@app.command()
def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A copy that `backup` wrote.")],
    db: Database = None,
) -> None:
    """Make a SQLite database from a backup."""
    from paraph.engine.store import backup
    from paraph.settings import read_settings

    with _progress(f"Restoring {file}"):
        backup.restore(file, read_settings(db=db).db)
    print(f"Restored {file}.")


@contextmanager
def _progress(doing: str) -> Iterator[None]:
    """Shows that long work is still going. Quick work prints nothing."""
    done = threading.Event()

    def report() -> None:
        for seconds in itertools.count(PROGRESS_SECONDS, PROGRESS_SECONDS):
            if done.wait(PROGRESS_SECONDS):
                return
            print(f"{doing}: {seconds} s so far", file=sys.stderr)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _load(path: Path, known: "KnownNames | None" = None) -> "LoadedScheme":
    from paraph.files import read_scheme
    from paraph.settings import read_settings

    return read_scheme(path, known, read_settings().limits)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="paraph", standalone_mode=False) or 0)
    except typer.TyperException as error:  # left to Typer, it would come with a block of usage
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "paraph"
        print(f"{command}: {error.format_message()}", file=sys.stderr)
        sys.exit(2)
    except (ParaphError, SetupError) as error:
        sys.exit(str(error))
    except OSError as error:
        if not error.filename:
            raise
        sys.exit(f"{error.filename}: {error.strerror}.")
