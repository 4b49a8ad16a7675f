//! A transform as a parameter of another.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Map, Value};

use super::{Context, Outputs, Transform};
use crate::error::{Error, Result, require};
use crate::limits::MAX_TRANSFORM_DEPTH;
use crate::tensor::{Spec, Tensor};

/// A transform within another. In JSON it is `{"op": name, ...parameters}`, which the catalog reads. A
/// transform with a member that is code has no [parameters](super::Describe::parameters).
///
/// The owner counts the member's [random operators](Transform::random_operators) after its own, and calls it
/// with [`Context::for_members_from`]. The methods here name the member in its errors.
#[derive(Clone)]
pub struct Member(Arc<dyn Transform>);

impl Member {
    /// This transform as a member.
    pub fn new(transform: impl Transform) -> Self {
        Self(Arc::new(transform))
    }

    /// The transform's name.
    pub fn name(&self) -> Cow<'_, str> {
        self.0.name()
    }

    /// The transform's parameters.
    pub fn parameters(&self) -> Option<Value> {
        self.0.parameters()
    }

    /// Checks its parameters, and how deeply it is nested.
    pub fn validate(&self) -> Result<()> {
        one_level_down(|| self.0.validate().map_err(|error| self.blame(error)))
    }

    /// See [`Transform::output_specs`].
    pub fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        self.0.output_specs(inputs).and_then(Spec::all_possible).map_err(|error| self.blame(error))
    }

    /// See [`Transform::apply`].
    pub fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        self.0.apply(inputs, outputs, context).map_err(|error| self.blame(error))
    }

    /// See [`Transform::for_masks`].
    pub fn for_masks(&self) -> Option<Self> {
        self.0.for_masks().map(Self)
    }

    fn blame(&self, error: Error) -> Error {
        error.in_operator(self.name())
    }
}

impl From<Arc<dyn Transform>> for Member {
    fn from(transform: Arc<dyn Transform>) -> Self {
        Self(transform)
    }
}

impl From<Member> for Arc<dyn Transform> {
    fn from(member: Member) -> Self {
        member.0
    }
}

impl Deref for Member {
    type Target = dyn Transform;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name(), self.parameters().unwrap_or_default())
    }
}

impl Serialize for Member {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(Value::Object(parameters)) = self.parameters() else {
            return Err(ser::Error::custom(format_args!("{} is code", self.name())));
        };
        serializer.collect_map([("op".to_owned(), self.name().into())].into_iter().chain(parameters))
    }
}

impl JsonSchema for Member {
    fn schema_name() -> Cow<'static, str> {
        "Member".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "required": ["op"]})
    }
}

/// Where members come from while parameters are read. Serde has no way to pass this down.
pub(crate) struct Origin {
    /// Makes the transform of a name and parameters.
    make: fn(&str, Value) -> Result<Arc<dyn Transform>>,
    /// What `{"given": n}` stands for.
    given: Vec<Arc<dyn Transform>>,
    /// A member's own error, whose kind serde would lose.
    failure: Option<Error>,
}

thread_local! {
    static ORIGIN: RefCell<Option<Origin>> = const { RefCell::new(None) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

impl Origin {
    pub fn new(make: fn(&str, Value) -> Result<Arc<dyn Transform>>, given: Vec<Arc<dyn Transform>>) -> Self {
        Self { make, given, failure: None }
    }

    /// Supplies the members that `parse` reads.
    pub fn supply<T>(self, parse: impl FnOnce() -> Result<T>) -> Result<T> {
        let outer = ORIGIN.replace(Some(self));
        let parsed = parse();
        let failure = ORIGIN.replace(outer).and_then(|origin| origin.failure);
        parsed.map_err(|error| failure.unwrap_or(error))
    }

    fn member(mut fields: Map<String, Value>) -> Result<Arc<dyn Transform>> {
        let position = fields.get("given").and_then(Value::as_u64).filter(|_| fields.len() == 1);
        let look_up = |origin: &Origin| {
            (origin.make, position.and_then(|position| origin.given.get(position as usize).cloned()))
        };
        match (ORIGIN.with_borrow(|origin| origin.as_ref().map(look_up)), fields.shift_remove("op")) {
            (None, _) => Err(Error::value("only the catalog can read a transform within another")),
            (Some((_, Some(given))), _) => Ok(given),
            (Some((make, _)), Some(Value::String(name))) => one_level_down(|| make(&name, fields.into())),
            _ => Err(Error::value("a transform has no \"op\" to name it")),
        }
    }
}

fn one_level_down<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    let depth = DEPTH.get();
    require!(depth < MAX_TRANSFORM_DEPTH, "transforms may be nested at most {MAX_TRANSFORM_DEPTH} deep");
    DEPTH.set(depth + 1);
    let result = call();
    DEPTH.set(depth);
    result
}

impl<'de> Deserialize<'de> for Member {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = match Value::deserialize(deserializer)? {
            Value::Object(fields) => fields,
            other => return Err(de::Error::custom(format_args!("expected a transform, not {other}"))),
        };
        Origin::member(fields).map(Self).map_err(|error| {
            let message = de::Error::custom(&error);
            ORIGIN.with_borrow_mut(|origin| origin.as_mut().map(|origin| origin.failure = Some(error)));
            message
        })
    }
}
