"""The secret that keeps other accounts on this computer out."""

import os
import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlencode

from petiole.core.errors import UsageError


@dataclass
class Access:
    """A token for every request, and a ticket that is exchanged for it once.

    A browser is started with the ticket, since other accounts can read a program's arguments.
    """

    token: str
    ticket: str | None = field(default_factory=secrets.token_urlsafe)

    @classmethod
    def from_environment(cls) -> "Access":
        """With the token in ``PETIOLE_TOKEN``, or else a new one."""
        token = os.environ.get("PETIOLE_TOKEN") or secrets.token_urlsafe(24)
        if not re.fullmatch(r"[!-~]+", token):
            raise UsageError("PETIOLE_TOKEN may hold only ASCII letters, digits and signs, without spaces")
        return cls(token)

    @property
    def page(self) -> str:
        """The page's address from the host on."""
        return "/?" + urlencode({"token": self.token})

    def admits(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.token.encode())

    def redeem(self, ticket: str) -> bool:
        """Whether this is the ticket, which is then used up."""
        if self.ticket is None or not secrets.compare_digest(ticket.encode(), self.ticket.encode()):
            return False
        self.ticket = None
        return True
