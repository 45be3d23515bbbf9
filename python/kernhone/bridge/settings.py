"""A runner's string: SCHEME:TARGET[,KEY=VALUE]... Two commas stand for one."""

from dataclasses import dataclass

from .values import BridgeError

KEYS = {"pipe": ["format"], "grpc": ["role", "proto", "method", "output"]}


@dataclass
class Settings:
    scheme: str
    target: str
    timeout: float
    limit: int
    others: dict[str, str]

    @staticmethod
    def parse(runner: str) -> "Settings":
        scheme, _, rest = runner.partition(":")
        fields = rest.replace(",,", "\0").removesuffix(",").split(",")
        target, *pairs = (field.replace("\0", ",") for field in fields)
        if scheme not in KEYS or not target:
            raise BridgeError(f"{runner}: a peer is pipe:BASE or grpc:[HOST:]PORT")
        others = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
        known = ["timeout", "limit", *KEYS[scheme]]
        for key, value in others.items():
            if key not in known or not value:
                raise BridgeError(f"{runner}: '{key}' is not KEY=VALUE for {', '.join(known)}")
        try:
            timeout, limit = float(others.get("timeout", 30)), int(others.get("limit", 64 << 20))
        except ValueError:
            timeout = limit = 0
        if not (0 < timeout <= 1e6 and 0 < limit <= 1 << 30):
            raise BridgeError(f"{runner}: timeout is up to 10^6 seconds, limit up to 2^30 bytes")
        return Settings(scheme, target, timeout, limit, others)

    def either(self, key: str, usual: str, other: str) -> bool:
        """Whether a key with two values has the one that is not its default."""
        value = self.others.get(key, usual)
        if value not in (usual, other):
            raise BridgeError(f"{key} is {usual} or {other}, not '{value}'")
        return value == other
