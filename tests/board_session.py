"""The board of a running Airflow, over HTTP."""

import html
import json
import re
from contextlib import contextmanager

import httpx


class Session(httpx.Client):
    """A browser, as far as the server can tell: it is known by Airflow's cookie."""

    def submit(self, path, files=None, **fields):
        token = re.search(r'name="token" value="(\w+)"', self.get("night").text)[1]
        return self.post(path, data={"token": token, **fields}, files=files, follow_redirects=True)

    def form(self, page, action):
        """Open a page, and return a function that sends its form as it stood then, however often and late."""
        pattern = rf'<form[^>]* action="/dqops/{re.escape(action)}".*?</form>'
        found = re.search(pattern, self.get(page).text, re.DOTALL)
        assert found, f"{page} does not offer {action}"
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', found[0])
        given = {name: html.unescape(value) for name, value in hidden}
        return lambda files=None, **fields: self.post(action, data=given | fields, files=files, follow_redirects=True)

    def crawl(self):
        """Every page and download that links lead to, by address."""
        found, queue = {}, ["/dqops/"]
        for address in queue:
            if address not in found:
                found[address] = self.get(self.base_url.join(address))
                links = re.findall(r'href="(/dqops/[^"#]*)[^"]*"(?! rel="nofollow")', found[address].text)
                queue += map(html.unescape, links)
        return found


@contextmanager
def board_session(airflow, user=None):
    passwords = json.loads((airflow.home / "simple_auth_manager_passwords.json.generated").read_text())
    with Session(base_url=f"{airflow.url}/dqops/", timeout=60, trust_env=False) as client:
        if user:
            login = client.post(f"{airflow.url}/auth/token", json={"username": user, "password": passwords[user]})
            client.cookies["_token"] = login.json()["access_token"]
        yield client
