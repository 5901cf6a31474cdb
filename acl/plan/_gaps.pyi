from collections.abc import Mapping

from acl.plan.arena import Key, Lifetime

def largest_first(lifetimes: Mapping[Key, Lifetime]) -> dict[Key, int]: ...
