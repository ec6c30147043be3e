//! What a URL names. No error here repeats any part of it, since it may hold a password.

use super::builder::{Login, RemoteBuilder};
use crate::{Error, Result};
use redis::io::tcp::TcpSettings;
use redis::{
    ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisConnectionInfo,
};

pub(super) type Address = ConnectionAddr;

pub(super) struct Target {
    /// The server, or some nodes of a cluster, or the sentinels. There is at least one.
    pub(super) seeds: Vec<Address>,
    /// The name by which the sentinels know the primary.
    pub(super) service: Option<String>,
    server: ConnectionInfo,
    sentinel: RedisConnectionInfo,
}

impl Target {
    pub(super) fn parse(builder: &RemoteBuilder) -> Result<Self> {
        let urls = one_for_each_host(&builder.url)?;
        let service = service_of(&urls[0])?;
        let infos = urls.iter().map(|url| info_of(url, builder)).collect::<Result<Vec<_>>>()?;
        let seeds = infos.iter().map(|info| info.addr().clone()).collect();
        let settings = with_login(infos[0].redis_settings().clone(), builder.login.as_ref());
        let server = (infos[0].clone())
            .set_redis_settings(settings)
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let sentinel = with_login(RedisConnectionInfo::default(), builder.sentinel_login.as_ref());
        Ok(Self { seeds, service, server, sentinel })
    }

    pub(super) fn server(&self, address: &Address) -> ConnectionInfo {
        self.server.clone().set_addr(address.clone())
    }

    pub(super) fn sentinel(&self, address: &Address) -> ConnectionInfo {
        self.server(address).set_redis_settings(self.sentinel.clone())
    }
}

/// The address that the server at `teller` gave, with the same TLS settings.
///
/// A cluster's node leaves the host empty to mean its own.
pub(super) fn sibling(teller: &Address, new_host: &str, new_port: u16) -> Address {
    let mut address = teller.clone();
    match &mut address {
        Address::Tcp(host, port) | Address::TcpTls { host, port, .. } => {
            if !new_host.is_empty() {
                new_host.clone_into(host);
            }
            *port = new_port;
            address
        }
        _ => Address::Tcp(new_host.to_owned(), new_port),
    }
}

fn malformed(reason: &str) -> Error {
    Error::invalid(format!(
        "the URL is not like redis://user:password@host:port/database: {reason}"
    ))
}

fn one_for_each_host(url: &str) -> Result<Vec<String>> {
    let (scheme, rest) = url.split_once("://").ok_or_else(|| malformed("it has no scheme"))?;
    if cfg!(not(feature = "tls")) && matches!(scheme, "rediss" | "valkeys") {
        return Err(Error::invalid("a URL with TLS needs the `tls` feature of larder-redis"));
    }
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if !authority.is_empty() && tail.contains('@') {
        return Err(malformed("a `/`, `?` or `#` in a password must be percent-encoded"));
    }
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    Ok(hosts.split(',').map(|host| format!("{scheme}://{login}{host}{tail}")).collect())
}

fn service_of(url: &str) -> Result<Option<String>> {
    let url = redis::parse_redis_url(url).ok_or_else(|| malformed("bad scheme, host or port"))?;
    let mut service = None;
    for (name, value) in url.query_pairs() {
        match &*name {
            "sentinel" => service = Some(value.into_owned()),
            "protocol" => {}
            "db" | "user" | "pass" if !url.has_host() => {}
            _ => return Err(malformed("its only option is `sentinel`")),
        }
    }
    Ok(service)
}

fn info_of(url: &str, builder: &RemoteBuilder) -> Result<ConnectionInfo> {
    let info = url.into_connection_info().map_err(|_| malformed("bad host, port or database"))?;
    secure(info, builder)
}

#[cfg(not(feature = "tls"))]
fn secure(info: ConnectionInfo, _: &RemoteBuilder) -> Result<ConnectionInfo> {
    Ok(info)
}

#[cfg(feature = "tls")]
fn secure(info: ConnectionInfo, builder: &RemoteBuilder) -> Result<ConnectionInfo> {
    let certificates = builder.certificates.clone();
    let has_certificates = certificates.root_cert.is_some() || certificates.client_tls.is_some();
    if !matches!(info.addr(), Address::TcpTls { .. }) {
        let unused = || Error::invalid("certificates need a rediss:// URL");
        return if has_certificates { Err(unused()) } else { Ok(info) };
    }
    // rustls panics if a program links two providers and picks none. One already picked stays.
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = redis::Client::build_with_tls(info, certificates)
        .map_err(|_| Error::invalid("a certificate or a key is not valid PEM"))?;
    Ok(client.get_connection_info().clone())
}

fn with_login(settings: RedisConnectionInfo, login: Option<&Login>) -> RedisConnectionInfo {
    let settings = settings.set_protocol(ProtocolVersion::RESP3);
    match login {
        Some(login) => settings.set_username(&login.user).set_password(&login.password),
        None => settings,
    }
}
