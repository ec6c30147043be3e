//! Whom a request comes from.

use http::request::Parts;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

/// The other end of the connection.
pub(super) fn peer(request: &Parts) -> Option<IpAddr> {
    let address = request.extensions.get::<SocketAddr>();
    #[cfg(feature = "axum")]
    let address = address.or_else(|| {
        request.extensions.get::<axum::extract::ConnectInfo<SocketAddr>>().map(|info| &info.0)
    });
    address.map(|address| address.ip().to_canonical())
}

/// Each proxy appends whom it heard from, and all before that may be forged. So this goes back from
/// `peer` for as long as the speaker is a proxy, and has named an address.
pub(super) fn behind(peer: IpAddr, request: &Parts, is_proxy: impl Fn(IpAddr) -> bool) -> IpAddr {
    let lines = request.headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
    let mut client = peer;
    while is_proxy(client)
        && let Some(earlier) = hops.next().and_then(parse)
    {
        client = earlier;
    }
    client
}

/// Some proxies add the port.
fn parse(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop.trim_ascii()).ok()?;
    let address = hop.parse().or_else(|_| hop.parse().map(|both: SocketAddr| both.ip()));
    address.ok().map(|address| address.to_canonical())
}

/// One subscriber has a whole /64 of IPv6, and could send each request from another address in it.
pub(super) fn network_of(client: IpAddr) -> IpAddr {
    match client {
        IpAddr::V4(_) => client,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
