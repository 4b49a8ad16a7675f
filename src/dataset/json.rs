//! Pipelines as JSON. Loading builds only what the catalog names, and never runs code.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Dataset;
use crate::catalog::{self, Builtins};
use crate::contract::backend::Preference;
use crate::contract::parse_parameters;
use crate::engine::document;
use crate::engine::plan::{Loader, Plan};
use crate::error::{Error, Result, require};
use crate::limits::{self, Limit};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<Step> {
    version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backends: Option<Value>,
    pipeline: Vec<Step>,
}

impl Dataset {
    /// The pipeline as JSON. Steps that hold code or data in memory are marked, and cannot be loaded again.
    pub fn to_json(&self) -> String {
        let pipeline = self.plan.to_steps(&mut |node| Some(node.kind.to_json()));
        let backends =
            self.backends.as_ref().map(Preference::names).filter(|names| !names.is_empty()).map(Value::from);
        serde_json::to_string_pretty(&Document { version: VERSION, seed: self.seed, backends, pipeline })
            .expect("all keys are strings")
    }

    /// The pipeline that [`Dataset::to_json`] wrote.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::load(text, &Builtins::default())
    }

    /// The pipeline in a file. Relative paths in it start from that file's folder; `data` replaces them all.
    pub fn from_json_file(path: impl AsRef<Path>, data: Option<&Path>) -> Result<Self> {
        let path = path.as_ref();
        let (mut bytes, most) = (Vec::new(), limits::max_line_bytes());
        let read =
            File::open(path).and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes));
        read.map_err(|error| Error::io(path, error))?;
        Self::load_file(&bytes, &Builtins::new(path.parent().unwrap_or(path), data))
            .map_err(|error| error.at_record(path.display()))
    }

    /// A source, from its step in pipeline JSON.
    pub fn from_step(step: Map<String, Value>) -> Result<Self> {
        Loader::new(&Builtins::default()).load(None, vec![step]).map(Self::from)
    }

    /// Adds a step that is given as in pipeline JSON.
    pub fn then_step(&self, step: Map<String, Value>) -> Result<Self> {
        Ok(self.with_plan(Loader::new(&Builtins::default()).load(Some(self.plan.clone()), vec![step])?))
    }

    fn load_file(bytes: &[u8], catalog: &Builtins) -> Result<Self> {
        Limit::LineBytes.check(bytes.len() as u64, "it is too long for a pipeline").map_err(Error::value)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        require!(!is_malformed, "it is not UTF-8; save it as that");
        Self::load(&text, catalog)
    }

    fn load(text: &str, catalog: &Builtins) -> Result<Self> {
        let json = document::parse(text)
            .map_err(|error| Error::value(format_args!("the JSON is malformed: {error}")))?;
        let version = json.get("version").unwrap_or(&Value::Null);
        require!(!version.is_null(), "a forebay pipeline is an object with a \"version\" and a \"pipeline\"");
        document::check_version("pipeline", version, VERSION)?;
        let Document { seed, backends, pipeline, .. } = parse_parameters(json)?;
        let backends = backends.map(catalog::preference).transpose()?;
        let plan: Plan = Loader::new(catalog).load(None, pipeline)?;
        Ok(Self { seed, backends, ..Self::from(plan) })
    }
}

#[cfg(test)]
mod tests {
    use super::Dataset;

    #[test]
    fn the_contributors_examples_run_from_their_pipeline_file() {
        let page = std::fs::read_to_string("CONTRIBUTING.md").unwrap();
        let json = page.split("```").find_map(|block| block.strip_prefix("json")).unwrap();
        let (folder, samples) = (tempfile::tempdir().unwrap(), [-2.0_f32, 0.5, 3.0, -0.25]);
        std::fs::write(folder.path().join("sound.f32"), bytemuck::cast_slice(&samples)).unwrap();
        std::fs::write(folder.path().join("pipeline.json"), json).unwrap();
        let data = Dataset::from_json_file(folder.path().join("pipeline.json"), None).unwrap();
        let batch = data.iter().next().unwrap().unwrap();
        let clipped: ndarray::ArrayView2<f32> = batch.view("samples").unwrap();
        assert_eq!(clipped, ndarray::array![[-1.0, 0.5], [1.0, -0.25]]);
    }
}
