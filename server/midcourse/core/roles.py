"""Who may do what. Each role includes the ones before it."""

from typing import Literal, get_args

Role = Literal["observer", "steerer", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)


def includes(held: Role, needed: Role) -> bool:
    return ROLES.index(held) >= ROLES.index(needed)
