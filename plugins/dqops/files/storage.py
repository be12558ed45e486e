"""Store files in a folder or an S3 bucket. A stored file appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

from dqops.core.context import Context
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe

_SINGLE_PUT_BYTES = 8 * 2**20


class StorageError(DqopsError):
    """The store could not be read or written."""


class Store(Protocol):
    def address(self, key: str) -> str:
        """The file's path, or its `s3://` address."""

    def has(self, key: str) -> bool: ...

    def put(self, key: str, file: Path, *, final: bool = False) -> None:
        """Store the file. `final` promises that nobody will write to it again, which may spare a copy."""

    def get(self, key: str, destination: Path) -> None: ...

    def list_files(self, folder: str) -> dict[str, datetime]:
        """The key of each file under the folder, with when it was written."""

    def remove(self, folder: str) -> None:
        """Delete the folder with all that it holds, if it is there."""


def open_store(ctx: Context, location: str) -> Store:
    """Open the store at `s3://bucket/prefix`, or in a folder, which may be relative to the project."""
    if location.startswith("s3://"):
        return Bucket(ctx.clients.aws("s3"), *split_s3(location))
    return Folder((ctx.root / location).absolute())


def split_s3(address: str) -> tuple[str, str]:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    return bucket, key


@dataclass(frozen=True)
class Folder:
    root: Path

    def address(self, key: str) -> str:
        return str(self._path(key))

    def has(self, key: str) -> bool:
        with _as_storage_error(self.address(key), OSError):
            return self._path(key).is_file()

    def put(self, key: str, file: Path, *, final: bool = False) -> None:
        path = self._path(key)
        partial = path.with_name(f".{uuid4().hex}.partial")
        with _as_storage_error(str(path), OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                if not (final and _try_link(file, partial)):
                    shutil.copyfile(file, partial)
                with partial.open("rb+") as written:
                    os.fsync(written.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def get(self, key: str, destination: Path) -> None:
        with _as_storage_error(self.address(key), OSError):
            shutil.copyfile(self._path(key), destination)

    def list_files(self, folder: str) -> dict[str, datetime]:
        with _as_storage_error(self.address(folder), OSError):
            return {
                path.relative_to(self.root).as_posix(): datetime.fromtimestamp(path.stat().st_mtime, UTC)
                for path in self._path(folder).rglob("*")
                if path.is_file()
            }

    def remove(self, folder: str) -> None:
        with _as_storage_error(self.address(folder), OSError), suppress(FileNotFoundError):
            shutil.rmtree(self._path(folder))

    def _path(self, key: str) -> Path:
        if Path(key).is_absolute() or ".." in Path(key).parts:
            raise StorageError(message("storage.outside", key=key, root=str(self.root)))
        return self.root / key


@dataclass(frozen=True)
class Bucket:
    client: Any
    name: str
    prefix: str

    def address(self, key: str) -> str:
        return f"s3://{self.name}/{self._key(key)}"

    def has(self, key: str) -> bool:
        with _as_storage_error(self.address(key), *aws_errors()):
            try:
                self.client.head_object(Bucket=self.name, Key=self._key(key))
            except self.client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] in ("403", "404"):  # without the right to list, absent is 403
                    return False
                raise
        return True

    def put(self, key: str, file: Path, *, final: bool = False) -> None:
        with _as_storage_error(self.address(key), *aws_errors()):
            if file.stat().st_size < _SINGLE_PUT_BYTES:
                self.client.put_object(Bucket=self.name, Key=self._key(key), Body=file.read_bytes())
            else:
                self.client.upload_file(str(file), self.name, self._key(key))

    def get(self, key: str, destination: Path) -> None:
        with _as_storage_error(self.address(key), *aws_errors()):
            self.client.download_file(self.name, self._key(key), str(destination))

    def list_files(self, folder: str) -> dict[str, datetime]:
        with _as_storage_error(self.address(folder), *aws_errors()):
            lister = self.client.get_paginator("list_objects_v2")
            pages = lister.paginate(Bucket=self.name, Prefix=self._key(f"{folder}/"))
            return {
                entry["Key"].removeprefix(self._key("")): entry["LastModified"]
                for page in pages
                for entry in page.get("Contents", ())
            }

    def remove(self, folder: str) -> None:
        for key in self.list_files(folder):
            with _as_storage_error(self.address(key), *aws_errors()):
                self.client.delete_object(Bucket=self.name, Key=self._key(key))

    def _key(self, key: str) -> str:
        return f"{self.prefix.rstrip('/')}/{key}".lstrip("/")


def aws_errors() -> tuple[type[Exception], ...]:
    from boto3.exceptions import Boto3Error  # slow to import, and most projects have no S3
    from botocore.exceptions import BotoCoreError, ClientError

    return Boto3Error, BotoCoreError, ClientError


def _try_link(file: Path, name: Path) -> bool:
    """Make a hard link, and say whether it worked. It cannot across file systems, and some have no hard links."""
    try:
        name.hardlink_to(file)
    except OSError:
        return False
    return True


@contextmanager
def _as_storage_error(address: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None) or describe(error)
        raise StorageError(message("storage.failed", address=address, reason=reason)) from error
