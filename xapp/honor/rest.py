"""JSON over HTTP, as every platform service speaks it."""

from collections.abc import Collection
from typing import TypeVar

import aiohttp
from pydantic import TypeAdapter, ValidationError

from honor.documents import explain

MAX_ANSWER_BYTES = 16 << 20

T = TypeVar("T")


class PlatformError(Exception):
    """A service cannot be reached, or refused. The message names it and the cause."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Service:
    title = "service"

    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session = session
        self.url = url

    def __str__(self) -> str:
        return f"the {self.title} at {self.url}"

    async def _call(
        self, method: str, path: str, body: object = None, ok: Collection[int] = (200,)
    ) -> bytes:
        answer = bytearray()
        try:
            async with self._session.request(
                method, self.url + path, json=body, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    answer += chunk
                    if len(answer) > MAX_ANSWER_BYTES:
                        raise PlatformError(f"{self} sent more than {MAX_ANSWER_BYTES} bytes")
        except TimeoutError as error:
            raise PlatformError(f"{self} does not answer in time") from error
        except aiohttp.ClientError as error:
            raise PlatformError(f"{self} cannot be reached: {error}") from error
        if response.status not in ok:
            raise PlatformError(
                f"{self} answered {method} {path} with {response.status}", response.status
            )
        return bytes(answer)

    def _parse(self, shape: TypeAdapter[T], answer: bytes) -> T:
        try:
            return shape.validate_json(answer)
        except ValidationError as error:
            raise PlatformError(f"{self} sent an unexpected answer: {explain(error)}") from error
