//! The process-wide settings, by name.

use std::path::PathBuf;

use forebay::backends::plugin;
use forebay::config;
use forebay::limits::Limit;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::parse_json;

#[pyfunction]
pub fn get_config(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let (settings, values) = (config::settings(), PyDict::new(py));
    values.set_item("seed", config::seed())?;
    values.set_item("threads", settings.threads)?;
    values.set_item("memory_budget", settings.memory_budget)?;
    values.set_item("optimize", settings.optimize)?;
    values.set_item("error_mode", serde_json::json!(settings.error_mode).as_str())?;
    for limit in Limit::ALL {
        values.set_item(limit.name(), limit.get())?;
    }
    values.set_item("plugin_dir", plugin::folder().map(PathBuf::into_os_string))?;
    Ok(values)
}

#[pyfunction]
pub fn set_config(name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
    if let Some(limit) = Limit::ALL.iter().find(|limit| limit.name() == name) {
        return value.extract().map(|value| limit.set(value));
    }
    let mut settings = config::settings();
    match name {
        "seed" => {
            config::set_seed(value.extract::<Option<u64>>()?);
            crate::code::sample::restart_loose_draws();
            return Ok(());
        }
        "plugin_dir" => return value.extract().map(plugin::set_folder),
        "threads" => settings.threads = value.extract()?,
        "memory_budget" => settings.memory_budget = value.extract()?,
        "optimize" => settings.optimize = value.extract()?,
        "error_mode" => settings.error_mode = parse_json(&format!("\"{value}\""))?,
        _ => return Err(PyKeyError::new_err(name.to_owned())),
    }
    config::update_settings(|current| *current = settings);
    Ok(())
}
