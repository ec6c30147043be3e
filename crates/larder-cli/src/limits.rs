//! The flags that bound what commands may make the program hold.

use anyhow::Result;
use clap::Args;
use larder_command::ServiceBuilder;

#[derive(Args)]
#[command(next_help_heading = "Limits on commands (--max-memory lowers the defaults)")]
pub(crate) struct CommandLimits {
    /// The most memory that one reply may take [default: 600mb]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_reply_memory: Option<usize>,
    /// The most that the writes of one script or EXEC may take [default: 256mb]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_transaction_memory: Option<usize>,
    /// The most that all connections together may hold [default: 1gb]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_client_memory: Option<usize>,
    /// The most that a script's own values may take [default: 256mb]
    #[cfg(feature = "lua")]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_script_memory: Option<usize>,
    /// The most that cached scripts may take [default: 64mb]
    #[cfg(feature = "lua")]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_script_cache_memory: Option<usize>,
}

/// A number of bytes. As in Redis's settings, `1kb` is 1,024.
pub(crate) fn parse_size(text: &str) -> Result<usize> {
    Ok(parse_size::Config::new().with_binary().parse_size(text)?.try_into()?)
}

type Setter = fn(ServiceBuilder, usize) -> ServiceBuilder;

impl CommandLimits {
    pub(crate) fn apply(&self, service: ServiceBuilder) -> ServiceBuilder {
        let settings: [(_, Setter); _] = [
            (self.max_reply_memory, ServiceBuilder::max_reply_memory),
            (self.max_transaction_memory, ServiceBuilder::max_transaction_memory),
            (self.max_client_memory, ServiceBuilder::max_client_memory),
            #[cfg(feature = "lua")]
            (self.max_script_memory, ServiceBuilder::max_script_memory),
            #[cfg(feature = "lua")]
            (self.max_script_cache_memory, ServiceBuilder::max_script_cache_memory),
        ];
        settings.into_iter().fold(service, |service, (bytes, set)| match bytes {
            Some(bytes) => set(service, bytes),
            None => service,
        })
    }
}
