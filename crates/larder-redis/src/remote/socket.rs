//! Opening a stream of bytes to a server: TCP, TLS or a Unix socket.

use futures_util::future::select_ok;
use redis::ConnectionAddr;
use redis::io::tcp::socket2::{SockRef, TcpKeepalive};
use std::io;
use std::pin::Pin;
use std::time::Duration;
use tokio::net::{TcpStream, lookup_host};

/// A connection that waits in a pop carries no heartbeat. A load balancer drops an idle one after some
/// minutes, often without a word to either end, and the pop would then wait for ever.
const KEEPALIVE_AFTER: Duration = Duration::from_secs(15);

pub(super) type Socket = Pin<Box<dyn redis::aio::AsyncStream + Send>>;

#[derive(Clone, Default)]
pub(super) struct Connector {
    #[cfg(feature = "tls")]
    tls: Option<tokio_rustls::TlsConnector>,
}

impl Connector {
    /// A name is resolved each time, since a managed service moves it in a failover.
    pub(super) async fn connect(&self, address: &ConnectionAddr) -> io::Result<Socket> {
        match address {
            ConnectionAddr::Tcp(host, port) => Ok(Box::pin(tcp(host, *port).await?)),
            #[cfg(feature = "tls")]
            ConnectionAddr::TcpTls { host, port, .. } if let Some(tls) = &self.tls => {
                let name = host.clone().try_into().map_err(io::Error::other)?;
                Ok(Box::pin(tls.connect(name, tcp(host, *port).await?).await?))
            }
            #[cfg(unix)]
            ConnectionAddr::Unix(path) => {
                Ok(Box::pin(tokio::net::UnixStream::connect(path).await?))
            }
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// `None` if a certificate or a key is not valid.
    #[cfg(feature = "tls")]
    pub(super) fn with_tls(certificates: &redis::TlsCertificates) -> Option<Self> {
        use rustls::pki_types::pem::PemObject;
        use rustls::pki_types::{CertificateDer, PrivateKeyDer};
        let chain = |pem| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();

        let mut roots = rustls::RootCertStore::empty();
        match &certificates.root_cert {
            Some(pem) => chain(pem)?.into_iter().try_for_each(|root| roots.add(root)).ok()?,
            None => {
                _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs)
            }
        }
        // A provider that the program has picked comes first.
        #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
        let provider = rustls::crypto::CryptoProvider::get_default()
            .map_or_else(|| rustls::crypto::ring::default_provider().into(), Clone::clone);
        let config = rustls::ClientConfig::builder_with_provider(provider);
        let config =
            config.with_safe_default_protocol_versions().ok()?.with_root_certificates(roots);
        let config = match &certificates.client_tls {
            Some(client) => {
                let key = PrivateKeyDer::from_pem_slice(&client.client_key).ok()?;
                config.with_client_auth_cert(chain(&client.client_cert)?, key).ok()?
            }
            None => config.with_no_client_auth(),
        };
        Some(Self { tls: Some(std::sync::Arc::new(config).into()) })
    }
}

/// Takes the first of the host's addresses that answers.
async fn tcp(host: &str, port: u16) -> io::Result<TcpStream> {
    let addresses = lookup_host((host, port)).await?;
    let attempts = Vec::from_iter(addresses.map(|address| Box::pin(TcpStream::connect(address))));
    if attempts.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE_AFTER))?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use super::{SockRef, io, tcp};

    #[tokio::test]
    async fn an_idle_connection_is_probed() -> io::Result<()> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        let stream = tcp("127.0.0.1", listener.local_addr()?.port()).await?;
        assert!(SockRef::from(&stream).keepalive()?);
        Ok(())
    }
}
