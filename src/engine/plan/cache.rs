//! The parameters of `cache`, and the key of the rows that it keeps.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::{ErrorMode, Kind, Operation, Plan};
use crate::contract::RowStore;
use crate::error::{Error, Result};
use crate::limits::Limit;

/// The parameters of `cache`.
#[derive(Clone)]
pub struct Cache {
    pub(crate) store: Arc<dyn RowStore>,
    /// The steps whose rows it keeps, before any were fused. Placing the cache sets it.
    pub(crate) steps: Option<Plan>,
    /// Which of those steps run on which back ends, if any of these can change bytes.
    backends: Option<Value>,
    /// Whether the user has been told that it saves less than was asked for.
    has_warned: Arc<AtomicBool>,
    /// No other cache of this process has it.
    serial: u64,
}

impl Cache {
    /// A cache in this store.
    pub fn new(store: Arc<dyn RowStore>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT.fetch_add(1, Ordering::Relaxed);
        Self { store, steps: None, backends: None, has_warned: Arc::default(), serial }
    }

    /// This cache, placed over `steps`. Fails if they hold code that the store needs a key for.
    pub(crate) fn over(&self, steps: &Plan) -> Result<Self> {
        for node in steps.nodes().filter(|_| self.store.is_shared()) {
            for operation in node.kind.operations() {
                self.vouched(&operation.transform.name(), identity_of(operation), 0)?;
            }
            if node.inputs.is_empty() && node.kind.is_foreign() {
                self.vouched(&node.kind.name(), None, 0)?;
            }
        }
        Ok(Self { steps: Some(steps.clone()), ..self.clone() })
    }

    /// This cache, for rows that these back ends have had a hand in.
    pub(crate) fn on_backends(&self, backends: Value) -> Self {
        Self { backends: Some(backends), ..self.clone() }
    }

    /// Logs why it saves less than was asked for, unless it has done so before.
    pub(crate) fn warn_once(&self, message: fmt::Arguments) {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            log::warn!("{message}");
        }
    }

    /// Stands for its steps. `part` tells the branches of one pipeline apart.
    pub(crate) fn key(&self, part: usize, tolerates_errors: bool) -> Result<u128> {
        let describe = |node: &Plan| {
            let identity =
                if self.store.is_shared() { self.identity(node, part)? } else { self.addresses(node) };
            let form = (node.inputs.len(), node.number, node.indexed, node.schema.to_string());
            Ok(json!([node.kind.to_json(), form, identity]))
        };
        let steps = self.steps.iter().flat_map(Plan::nodes).map(describe).collect::<Result<Vec<_>>>()?;
        // These decide which samples are bad.
        let strictness = (tolerates_errors, Vec::from_iter(Limit::ALL.iter().map(|limit| limit.get())));
        Ok(hash(&json!([env!("CARGO_PKG_VERSION"), self.store.user_key(), strictness, steps, self.backends])))
    }

    /// Stands for the data of its sources, as that is now.
    pub(crate) fn version(&self, part: usize) -> Result<u128> {
        let of_node = |node: &Plan| {
            let identity = match &node.kind {
                Kind::Source(source) => source.identity()?,
                Kind::Stream(source) => source.identity()?,
                _ => return Ok(Value::Null),
            };
            if self.store.is_shared() {
                self.vouched(&node.kind.name(), identity, part)
            } else {
                Ok(json!(identity))
            }
        };
        Ok(hash(&self.steps.iter().flat_map(Plan::nodes).map(of_node).collect::<Result<_>>()?))
    }

    /// Within a process, a source or a transform is known by its address, for as long as this cache holds it.
    fn addresses(&self, node: &Plan) -> Value {
        let source = match &node.kind {
            Kind::Source(source) => Arc::as_ptr(source).addr(),
            Kind::Stream(source) => Arc::as_ptr(source).addr(),
            _ => 0,
        };
        let transforms = node.kind.operations().iter().map(|step| Arc::as_ptr(&step.transform).addr());
        json!([self.serial, source, transforms.collect::<Vec<_>>()])
    }

    fn identity(&self, node: &Plan, part: usize) -> Result<Value> {
        let of_operation = |step: &Operation| self.vouched(&step.transform.name(), identity_of(step), part);
        match &node.kind {
            Kind::Source(source) => Ok(json!(source.rows())),
            Kind::Stream(source) => Ok(json!(source.expected_rows())),
            kind => kind.operations().iter().map(of_operation).collect(),
        }
    }

    /// A step's own identity, or else its branch: the user has one key for all of those.
    fn vouched(&self, name: &str, identity: Option<Value>, part: usize) -> Result<Value> {
        identity.or_else(|| self.store.user_key().map(|_| json!({"part": part}))).ok_or_else(|| {
            let message = format!(
                "other jobs share these rows, and forebay cannot tell when {name} changes; give the DatasetCache a \
                 key, and change that whenever {name} does, or move the cache before it"
            );
            Error::pipeline(message).in_operator("cache")
        })
    }
}

impl Plan {
    /// Whether this step itself draws anew in each epoch, so that no cache may keep its rows.
    pub(crate) fn is_random(&self) -> bool {
        match &self.kind {
            Kind::Stream(source) => source.is_random(),
            Kind::Order(order) => order.is_random(),
            Kind::OnError(tolerance) => tolerance.mode == ErrorMode::Replace && self.indexed,
            Kind::Mix(_) | Kind::Gather => true,
            kind => kind.operations().iter().any(Operation::is_random),
        }
    }
}

fn hash(value: &Value) -> u128 {
    xxh3_128(value.to_string().as_bytes())
}

/// Foreign code may keep state, whatever it says.
fn identity_of(operation: &Operation) -> Option<Value> {
    operation.transform.identity().filter(|_| !operation.is_foreign())
}
