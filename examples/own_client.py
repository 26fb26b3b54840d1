"""A client for a model that runs as a command: the prompt on its input, the reply on its output.

pytest -m multiplication --model mine \\
    --model-option client=examples/own_client.py:CommandClient \\
    --model-option 'command=ollama run llama3.2'
"""

import asyncio
import shlex
from asyncio.subprocess import PIPE

from model_fixtures import ErrorKind, ModelError, Prompt


class CommandClient:
    def __init__(self, command: str) -> None:
        self._arguments = shlex.split(command)

    async def ask(self, prompt: Prompt) -> str:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
        except OSError as error:
            raise ModelError(ErrorKind.UNREACHABLE, f"The command did not start: {error}") from None
        try:
            output, complaint = await process.communicate(prompt.joined.encode())
        finally:
            # symgate cancels an attempt that runs out of time.
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            said = complaint.decode(errors="replace")
            raise ModelError(
                ErrorKind.SERVER, f"The command exited with {process.returncode}: {said}"
            )
        return output.decode(errors="replace")
