from contextvars import Context

import pytest
from click.testing import CliRunner

from webapp.commands.quality import tagvote


@pytest.fixture
def command(installation):
    """Like `cli`, without the second that a new process takes. Returns standard output."""

    def run(*arguments):
        runner = CliRunner(env=installation.as_environment())
        done = Context().run(runner.invoke, tagvote, [str(argument) for argument in arguments])
        assert done.exit_code == 0, done.output
        return done.stdout

    return run
