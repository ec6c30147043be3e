//! What a URL names. No error here repeats any part of it, since it may hold a password.

use super::coherence::hash_tag;
use super::credentials::{Login, Provider, Rotation};
use super::socket::Connector;
use crate::{Error, Result};
use larder::Blob;
use redis::{
    ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisConnectionInfo,
};
use std::time::Duration;

pub(super) type Address = ConnectionAddr;

/// What the user has given to reach the servers.
#[derive(Clone)]
pub(super) struct Access {
    url: String,
    pub(super) pattern_prefix: Blob,
    pub(super) login: Option<LoginSource>,
    pub(super) sentinel_login: Option<LoginSource>,
    #[cfg(feature = "tls")]
    pub(super) certificates: redis::TlsCertificates,
}

#[derive(Clone)]
pub(super) enum LoginSource {
    Fixed(Login),
    Rotating(Provider),
}

impl Access {
    pub(super) fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            pattern_prefix: Blob::default(),
            login: None,
            sentinel_login: None,
            #[cfg(feature = "tls")]
            certificates: redis::TlsCertificates { client_tls: None, root_cert: None },
        }
    }
}

pub(super) struct Target {
    /// The server, or some nodes of a cluster, or the sentinels. There is at least one.
    pub(super) seeds: Vec<Address>,
    /// The name by which the sentinels know the primary.
    pub(super) service: Option<String>,
    pub(super) pattern_prefix: Blob,
    connector: Connector,
    server: Handshake,
    sentinel: Handshake,
}

/// How a connection logs in, and picks its database.
pub(super) struct Handshake {
    pub(super) settings: RedisConnectionInfo,
    /// Its login goes in place of that of the settings.
    pub(super) rotation: Option<Rotation>,
}

impl Handshake {
    fn new(settings: RedisConnectionInfo, login: Option<&LoginSource>) -> Self {
        let settings = settings.set_protocol(ProtocolVersion::RESP3);
        let mut handshake = Self { settings, rotation: None };
        match login {
            Some(LoginSource::Fixed(login)) => handshake.settings = handshake.with(login),
            Some(LoginSource::Rotating(provider)) => {
                handshake.rotation = Some(Rotation::new(provider.clone()));
            }
            None => {}
        }
        handshake
    }

    pub(super) fn with(&self, login: &Login) -> RedisConnectionInfo {
        self.settings.clone().set_username(&login.user).set_password(&login.password)
    }
}

/// Where a connection goes, and how it logs in.
#[derive(Clone, Copy)]
pub(super) struct Endpoint<'a> {
    pub(super) address: &'a Address,
    pub(super) connector: &'a Connector,
    pub(super) handshake: &'a Handshake,
}

impl Target {
    pub(super) fn parse(access: &Access) -> Result<Self> {
        let urls = one_for_each_host(&access.url)?;
        let service = service_of(&urls[0])?;
        let infos = urls.iter().map(|url| info_of(url)).collect::<Result<Vec<_>>>()?;
        let seeds = infos.iter().map(|info| info.addr().clone()).collect();
        let connector = connector_for(infos[0].addr(), access)?;
        let server = Handshake::new(infos[0].redis_settings().clone(), access.login.as_ref());
        let sentinel =
            Handshake::new(RedisConnectionInfo::default(), access.sentinel_login.as_ref());
        let pattern_prefix = checked_prefix(&access.pattern_prefix)?;
        Ok(Self { seeds, service, pattern_prefix, connector, server, sentinel })
    }

    pub(super) fn rotations(&self) -> impl Iterator<Item = &Rotation> {
        self.server.rotation.iter().chain(&self.sentinel.rotation)
    }

    /// How long a pop may wait at a time. Its connection cannot log in anew meanwhile.
    pub(super) fn longest_block(&self) -> Option<Duration> {
        self.server.rotation.as_ref()?.longest_block()
    }

    pub(super) fn server<'a>(&'a self, address: &'a Address) -> Endpoint<'a> {
        Endpoint { address, connector: &self.connector, handshake: &self.server }
    }

    pub(super) fn sentinel<'a>(&'a self, address: &'a Address) -> Endpoint<'a> {
        Endpoint { handshake: &self.sentinel, ..self.server(address) }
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

/// Only a key's first `{` counts in a cluster, so a stray one would part the keys of one step.
fn checked_prefix(prefix: &Blob) -> Result<Blob> {
    if prefix.contains(&b'{') && hash_tag(prefix).is_none() {
        return Err(Error::invalid(format!(
            "the first `{{` of the `pattern_prefix` {prefix:?} must open a hash tag, like {{shop}}"
        )));
    }
    Ok(prefix.clone())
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

fn info_of(url: &str) -> Result<ConnectionInfo> {
    url.into_connection_info().map_err(|_| malformed("bad host, port or database"))
}

#[cfg(not(feature = "tls"))]
fn connector_for(_: &Address, _: &Access) -> Result<Connector> {
    Ok(Connector::default())
}

#[cfg(feature = "tls")]
fn connector_for(address: &Address, access: &Access) -> Result<Connector> {
    let certificates = &access.certificates;
    match address {
        Address::TcpTls { insecure: true, .. } => Err(malformed("certificates are always checked")),
        Address::TcpTls { .. } => Connector::with_tls(certificates)
            .ok_or_else(|| Error::invalid("a certificate or a key is not valid PEM")),
        _ if certificates.root_cert.is_some() || certificates.client_tls.is_some() => {
            Err(Error::invalid("certificates need a rediss:// URL"))
        }
        _ => Ok(Connector::default()),
    }
}
