"""The addresses that no name may lead to, unless a policy says so. Both tracks' proxies refuse them."""

from __future__ import annotations

PRIVATE = ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")
# Where clouds hand out a node's or a task's credentials.
METADATA = (
    *("169.254.169.254", "169.254.170.2", "169.254.170.23", "168.63.129.16", "100.100.100.200"),
    *("fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"),
)
INWARD = (
    *("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "168.63.129.16/32", "192.0.0.0/24"),  # this machine and its cloud
    *PRIVATE[:-1],
    "224.0.0.0/3",  # multicast, and what is reserved
    # All but global unicast, and of that the ranges that wrap an IPv4 address.
    *("::/3", "4000::/2", "8000::/1", "2001::/32", "2002::/16"),
)
