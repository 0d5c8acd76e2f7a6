"""From the operator's settings to an engine."""

import logging
from pathlib import Path
from typing import Self

from paraph.engine.clock import Clock
from paraph.engine.directory.file import read_directory
from paraph.engine.duties.webhooks import Webhook
from paraph.engine.engine import Engine
from paraph.engine.errors import InvalidInput, Problem
from paraph.engine.plugins import SearchOrder
from paraph.engine.scheme.load import LoadedScheme, scheme_files
from paraph.files import in_file, read_file, read_rules, read_scheme
from paraph.plugin_specs import load_plugin
from paraph.settings import Settings

logger = logging.getLogger(__name__)


class ConfiguredEngine(Engine):
    """An engine as `paraph serve` runs it.

    Making it reads and checks every file. Opening it installs the schemes and the directory.
    """

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        super().__init__(
            settings.db,
            plugins=[load_plugin(spec) for spec in settings.plugin],
            global_rules=read_rules(settings.rules),
            search_order=SearchOrder(settings.rule_order),
            webhooks=[Webhook(**each.model_dump()) for each in settings.webhooks],
            wake_up_url=settings.wake_up_url,
            poll_seconds=settings.poll_seconds,
            limits=settings.limits,
            clock=clock,
        )
        self._schemes = self._read_schemes(settings.schemes) if settings.schemes else []
        self._directory = settings.directory and read_file(settings.directory, read_directory)

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        try:
            if self._schemes:
                await self.install_schemes(self._schemes)
            if self._directory:
                await self.install_directory(self._directory)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    def _read_schemes(self, folder: Path) -> list[LoadedScheme]:
        schemes: list[LoadedScheme] = []
        problems: list[Problem] = []
        for path in scheme_files(folder):
            try:
                schemes.append(read_scheme(path, self.known_names, self.limits))
            except InvalidInput as error:
                problems += error.problems
            else:
                for warning in in_file(path, schemes[-1].warnings):
                    logger.warning("%s", warning)
        if problems:
            raise InvalidInput(problems)
        if not schemes:
            logger.warning("%s holds no .yaml, .yml, .json or .xml file.", folder)
        return schemes
