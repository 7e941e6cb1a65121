"""Which addresses a plugin may reach."""

import socket
from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network
AddressRule = Callable[[Address], bool]

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Python calls these global, or did until lately: protocol assignments, 6to4's relays, and Azure's host service.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))


def is_public(address: Address, own_networks: Iterable[Network]) -> bool:
    """Return whether an address is on the public internet.

    `own_networks` are the networks that this machine is on. They are not public, even if their addresses are global.
    """
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped is not None:
            return is_public(address.ipv4_mapped, own_networks)
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]), own_networks)
        if address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo:
            return False
    if any(address in network for network in (*_NOT_PUBLIC, *own_networks)):
        return False
    return address.is_global and not address.is_multicast


def is_public_from_here(address: Address) -> bool:
    return is_public(address, own_networks())


def own_networks() -> list[Network]:
    import psutil

    return [
        _network(own.address, own.netmask)
        for addresses in psutil.net_if_addrs().values()
        for own in addresses
        if own.family in (socket.AF_INET, socket.AF_INET6)
    ]


def _network(address: str, netmask: str | None) -> Network:
    host_network = ip_network(address.partition("%")[0])
    if not netmask:
        return host_network
    prefix_length = int(ip_network(netmask).network_address).bit_count()
    if prefix_length == 0:
        return host_network
    return host_network.supernet(new_prefix=prefix_length)
