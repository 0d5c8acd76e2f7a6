"""The plugin that the servers of the fault run load."""

import threading

from paraph import Plugin

plugin = Plugin()


@plugin.condition("Hangs")
def hangs(process, argument):
    return process.is_prediction or threading.Event().wait()


@plugin.job("Book")
async def book(job):
    return job.key
