//! `blindsight token`

use std::fmt;

use anyhow::Result;
use blindsight_server::{Client, Clients};
use serde::Serialize;

use super::node::{DEFAULT_PORT, DatabaseArgs};
use crate::console::{Console, counted};

/// Make, list and revoke the API tokens of a server's clients
///
/// Once a token has been made, the server answers nobody who has none, unless it runs with --public.
/// Give the server's --data or --database; without either, the server on port 8080 is meant.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  blindsight token create clinic > clinic.token")]
pub struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    database: DatabaseArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a new token for a client. Only its hash is kept
    Create {
        /// What to call the client
        name: String,
    },
    /// Show the clients
    List,
    /// Take a client's token back. With a new one, the client has its key sets again
    Revoke {
        /// The client's name
        name: String,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Report {
    Created { name: String, token: String },
    Listed { clients: Vec<Client> },
    Revoked { revoked: String },
}

pub fn run(args: Args, console: Console) -> Result<()> {
    let database = args.database.address(DEFAULT_PORT)?;
    let report = tokio::runtime::Runtime::new()?.block_on(async {
        let clients = Clients::open(&database).await?;
        let report = args.action.perform(&clients).await;
        clients.close().await;
        report
    })?;
    if let Report::Created { name, .. } = &report {
        // Beside the token and not with it, which can then go straight to a file.
        eprintln!(
            "The token of {name}, for the server that uses {database}. It is not shown again."
        );
    }
    console.report(&report)
}

impl Action {
    async fn perform(self, clients: &Clients) -> Result<Report> {
        Ok(match self {
            Self::Create { name } => Report::Created {
                token: clients.create(&name).await?,
                name,
            },
            Self::List => Report::Listed {
                clients: clients.list().await?,
            },
            Self::Revoke { name } => {
                clients.revoke(&name).await?;
                Report::Revoked { revoked: name }
            }
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Created { token, .. } => f.write_str(token),
            Self::Revoked { revoked } => write!(f, "Revoked the token of {revoked}."),
            Self::Listed { clients } if clients.is_empty() => {
                f.write_str("No token has been made.")
            }
            Self::Listed { clients } => {
                let line = |client: &Client| {
                    let key_sets = counted(client.key_sets as usize, "key set");
                    let state = if client.revoked { ", revoked" } else { "" };
                    format!("{}: {key_sets}{state}", client.name)
                };
                f.write_str(&clients.iter().map(line).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}
