//! From a URL and the environment to the store that serves it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::path::Path as Name;
use object_store::{BackoffConfig, ClientConfigKey, ClientOptions, ObjectStore, RetryConfig};

use super::Fault;
use super::disk::DiskCache;
use crate::sync::lock;

const PREFIXES: [&str; 4] = ["AWS_", "AZURE_", "GOOGLE_", "FOREBAY_OBJECT_"];
const DEFAULT_RETRIES: usize = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_RETRYING: Duration = Duration::from_secs(180);
const DEFAULT_CACHE_GIB: f64 = 16.0;

pub(super) struct Store {
    pub objects: Box<dyn ObjectStore>,
    pub disk: Option<DiskCache>,
    retries: usize,
    /// Those that it was made with.
    variables: BTreeMap<String, String>,
}

/// One store for each bucket or host, so that connections are used again.
#[derive(Default)]
pub(super) struct Stores(Mutex<HashMap<String, Arc<Store>>>);

pub(super) fn variables() -> BTreeMap<String, String> {
    let all =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(|(name, _)| PREFIXES.iter().any(|prefix| name.starts_with(prefix))).collect()
}

impl Stores {
    /// The store of a URL, as it was last configured, and the name within it.
    pub fn find(&self, url: &Path) -> Result<(Arc<Store>, Name), Fault> {
        self.find_or_make(url, |_| true)
    }

    /// The same, for opening a source. That follows changes of the environment.
    pub fn as_configured_now(&self, url: &Path) -> Result<(Arc<Store>, Name), Fault> {
        let now = variables();
        self.find_or_make(url, |store| store.variables == now)
    }

    fn find_or_make(&self, url: &Path, fits: impl Fn(&Store) -> bool) -> Result<(Arc<Store>, Name), Fault> {
        let (origin, name) = split(url.to_str().ok_or_else(|| Fault::new("a URL must be UTF-8"))?)?;
        let mut stores = lock(&self.0);
        if let Some(store) = stores.get(origin).filter(|store| fits(store)) {
            return Ok((store.clone(), name));
        }
        let store = Arc::new(Store::new(origin)?);
        stores.insert(origin.to_owned(), store.clone());
        Ok((store, name))
    }
}

/// A URL's scheme with its bucket or host, and the rest. Only a web address has escapes.
fn split(url: &str) -> Result<(&str, Name), Fault> {
    let after_scheme = url.find("://").map_or(0, |at| at + 3);
    let (origin, rest) =
        url.split_at(url[after_scheme..].find('/').map_or(url.len(), |at| after_scheme + at));
    let mut parts = Vec::new();
    for part in rest.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let name = parts.join("/");
    let name = if origin.starts_with("http") { Name::from_url_path(name) } else { Name::parse(name) };
    Ok((origin, name.map_err(Fault::new)?))
}

fn number<T: std::str::FromStr>(
    variables: &BTreeMap<String, String>,
    name: &str,
    default: T,
) -> Result<T, Fault> {
    let parse =
        |text: &String| text.trim().parse().map_err(|_| Fault::new(format_args!("{name} is no number")));
    variables.get(name).map_or(Ok(default), parse)
}

impl Store {
    /// Starts a listing again if one of its pages breaks off. `object_store` retries those only up to their headers.
    pub async fn listing<T, F>(&self, list: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let (mut failures, mut first_failure) = (0, None);
        loop {
            match list().await {
                Err(error)
                    if error.to_string().contains("list response body")
                        && failures < self.retries
                        && first_failure.get_or_insert_with(Instant::now).elapsed() < LONGEST_RETRYING => {}
                outcome => return Ok(outcome?),
            }
            tokio::time::sleep(FIRST_PAUSE * (1 << failures.min(4))).await;
            failures += 1;
        }
    }

    fn new(origin: &str) -> Result<Self, Fault> {
        let variables = variables();
        let retries = number(&variables, "FOREBAY_OBJECT_RETRIES", DEFAULT_RETRIES)?;
        let retry = RetryConfig {
            // With its jitter, ten tries outlast about a minute of trouble.
            backoff: BackoffConfig { init_backoff: FIRST_PAUSE, base: 4.0, ..BackoffConfig::default() },
            max_retries: retries,
            retry_timeout: LONGEST_RETRYING,
        };
        let objects: Box<dyn ObjectStore> = match origin.split(':').next() {
            Some("s3") => {
                let mut s3 = AmazonS3Builder::from_env().with_url(origin).with_retry(retry);
                let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
                let endpoint = endpoints.iter().find_map(|key| s3.get_config_value(key));
                // As in AWS's own tools, naming such an endpoint is consent enough.
                if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
                    s3 = s3.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), "true");
                }
                Box::new(s3.build()?)
            }
            Some("gs") => {
                Box::new(GoogleCloudStorageBuilder::from_env().with_url(origin).with_retry(retry).build()?)
            }
            Some("az") => {
                Box::new(MicrosoftAzureBuilder::from_env().with_url(origin).with_retry(retry).build()?)
            }
            scheme => {
                let options = ClientOptions::new().with_allow_http(scheme == Some("http"));
                Box::new(
                    HttpBuilder::new()
                        .with_url(origin)
                        .with_client_options(options)
                        .with_retry(retry)
                        .build()?,
                )
            }
        };
        let most_bytes =
            number(&variables, "FOREBAY_OBJECT_CACHE_GIB", DEFAULT_CACHE_GIB)? * f64::from(1 << 30);
        let folder = variables.get("FOREBAY_OBJECT_CACHE").filter(|folder| !folder.is_empty());
        let disk = folder.map(|folder| DiskCache::open(Path::new(folder), most_bytes as u64)).transpose()?;
        Ok(Self { objects, disk, retries, variables })
    }
}
