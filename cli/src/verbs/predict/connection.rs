//! One model of one server, from the first request to the decrypted results.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use blindsight_client::Output;
use blindsight_inputs::Batch;
use blindsight_server::api::ModelMetadata;
use blindsight_shared::{KeyParams, PublicFile};
use url::Url;

use super::credentials::Credentials;
use super::keyring::Keyring;
use super::remote::{Remote, printable};
use super::session::Session;
use crate::bundled;
use crate::files::About;

#[derive(clap::Args)]
#[command(next_help_heading = "Using a server")]
pub struct Access {
    /// A file with your API token, if the server asks for one [default: the token in BLINDSIGHT_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Trust the certificate authorities in this PEM file, and no others
    #[arg(long, value_name = "PEM")]
    ca_cert: Option<PathBuf>,

    /// Where your keys are kept [default: blindsight/keys in your data folder]
    #[arg(long, value_name = "DIR")]
    keys: Option<PathBuf>,

    /// How long to keep trying when the server goes away or its queue is full
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    patience: u64,
}

pub struct Connection {
    pub model: ModelMetadata,
    pub params: KeyParams,
    remote: Remote,
    server: Url,
    keys: Option<PathBuf>,
}

pub struct RoundTrip {
    /// One for each input.
    pub outputs: Vec<Output>,
    pub keyring: Keyring,
    pub evaluate_seconds: f64,
}

impl Access {
    /// Asks a server about the model of this name, or about its only one.
    pub fn connect(self, server: Url, model: Option<&str>) -> Result<Connection> {
        let credentials = Credentials::read(self.token_file.as_deref(), self.ca_cert.as_deref())?;
        let remote = Remote::new(
            server.clone(),
            credentials,
            Duration::from_secs(self.patience),
        );
        let model = choose_model(remote.models()?.models, model)?;
        Ok(Connection {
            params: remote.key_params(&model.name)?,
            model,
            remote,
            server,
            keys: self.keys,
        })
    }
}

impl Connection {
    /// Downloads and checks a file that the key parameters name.
    pub fn published(&self, file: PublicFile) -> Result<Vec<u8>> {
        let contents = self.remote.published(&self.model.name, file)?;
        file.check(&contents)
            .context("the server's published file")?;
        Ok(contents)
    }

    /// Runs a job for each named batch, or several if it holds more inputs than a job takes.
    pub fn evaluate<'a>(
        self,
        inputs: impl IntoIterator<Item = (&'a Path, &'a Batch)>,
    ) -> Result<RoundTrip> {
        let folder = match self.keys {
            Some(folder) => folder,
            None => (dirs::data_local_dir().context("you have no data folder; give --keys")?)
                .join("blindsight/keys"),
        };
        let input_size = self.params.input.value_count();
        let job_size = input_size.saturating_mul(self.model.parameters.max_items.max(1));
        let mut keyring = Keyring::open(&folder, &self.server, self.params)?;
        let session = Session::new(self.remote, &self.model.name);
        let (mut evaluated, mut count) = (Vec::new(), 0);
        for (path, batch) in inputs {
            let name = path.display().to_string();
            for values in batch.values.chunks(job_size) {
                let file = keyring.key.encrypt(values, batch.origin).about(path)?;
                evaluated.push(session.evaluate(
                    &mut keyring,
                    &name,
                    &file,
                    values.len() / input_size,
                )?);
            }
            count += batch.count;
        }
        drop(session);

        // The remote is gone: whatever is decrypted from here on, the server cannot learn of it.
        let mut outputs = Vec::new();
        for job in &evaluated {
            outputs.extend(
                keyring
                    .key
                    .decrypt(job.file.as_slice())
                    .context("the server's result")?,
            );
        }
        ensure!(
            outputs.len() == count,
            "the server did not give one result for each input"
        );
        Ok(RoundTrip {
            outputs,
            keyring,
            evaluate_seconds: evaluated.iter().map(|job| job.seconds).sum(),
        })
    }
}

fn choose_model(mut models: Vec<ModelMetadata>, name: Option<&str>) -> Result<ModelMetadata> {
    let names: Vec<_> = models.iter().map(|model| model.name.as_str()).collect();
    let served = printable(&names.join(", "));
    let index = match name {
        None if models.len() == 1 => 0,
        None => (names
            .iter()
            .position(|&served| served == bundled::RESNET20.name))
        .with_context(|| format!("choose one of the server's models with --model: {served}"))?,
        Some(name) => (names.iter().position(|served| *served == name))
            .with_context(|| format!("the server has no model {name:?}; it has: {served}"))?,
    };
    Ok(models.swap_remove(index))
}
