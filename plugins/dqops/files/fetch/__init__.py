"""Download a source's bytes from a path, an HTTP address or S3, within limits on size and time."""

from dqops.files.fetch.fetcher import Fetched as Fetched
from dqops.files.fetch.fetcher import Fetcher as Fetcher
from dqops.files.fetch.model import FetchError as FetchError
from dqops.files.fetch.model import Request as Request
from dqops.files.fetch.secrets import hide_secrets as hide_secrets
