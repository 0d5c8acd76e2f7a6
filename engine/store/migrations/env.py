"""Run by Alembic, inside the transaction that `opening` began."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
