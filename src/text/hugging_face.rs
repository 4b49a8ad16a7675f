//! Any tokenizer of Hugging Face, through the tokenizers crate.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokenizers::{EncodeOptions, Encoding, Inputs, PaddingParams, PaddingStrategy, TruncationParams};

use super::input::{check_rank, lone_text, texts_spec};
use super::model_file::{Model, ModelFile};
use crate::contract::{Context, Outputs, Transform};
use crate::error::{Error, Result, panic_message, require};
use crate::tensor::{DType, Spec, Tensor};

/// Above the longest context that models are trained on.
const MAX_PADDING: usize = 1 << 24;
/// The crate allocates tables as long as the greatest id.
const MAX_ID: u64 = 1 << 24;

/// Turns a string, or a pair of them in two columns, into int32 ids with a Hugging Face `tokenizer.json`.
///
/// The file's own truncation and padding hold unless `max_length` replaces both. In Python,
/// `Tokenizer.from_file(path, ...)` makes one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tokenizer {
    /// The `tokenizer.json`. In JSON it is `{"path": ...}`.
    file: ModelFile<tokenizers::Tokenizer>,
    /// Whether to add the tokens that the model expects around a text, such as `[CLS]` and `[SEP]`.
    #[serde(default = "super::yes")]
    pub add_special_tokens: bool,
    /// Cuts the text so that there are at most this many ids, the special ones included.
    #[serde(default)]
    pub max_length: Option<usize>,
    /// Pads to `max_length` with this id.
    #[serde(default)]
    pub pad_id: Option<u32>,
    /// Whether to output `token_type_ids` after the ids: 0 for the first text of a pair, 1 for the second.
    #[serde(default)]
    pub return_token_type_ids: bool,
    /// Whether to output an `attention_mask` last: 1 for a token, 0 for padding.
    #[serde(default)]
    pub return_attention_mask: bool,
}

/// Calls the crate, which panics on some files that it does not expect.
fn guarded<T>(call: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let panicked = |panic: Box<dyn std::any::Any + Send>| {
        Error::sample(format_args!("the tokenizers library failed: {}", panic_message(&*panic)))
    };
    catch_unwind(AssertUnwindSafe(call)).map_err(panicked)?.map_err(Error::sample)
}

impl Model for tokenizers::Tokenizer {
    const KIND: &str = "a tokenizer.json that the tokenizers library runs";

    fn parse(bytes: &[u8]) -> Result<Self> {
        let (json, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        require!(!is_malformed, "it is not UTF-8");
        let id = greatest_id(&json).unwrap_or(0);
        require!(id <= MAX_ID, "it has the id {id}, and the limit is {MAX_ID}");
        guarded(|| tokenizers::from_str(&json))
    }
}

/// Of the vocabulary and the added tokens. What is wrong with a malformed file is left for the crate to say.
fn greatest_id(json: &str) -> Option<u64> {
    let fields = |json| serde_json::from_str::<HashMap<String, &RawValue>>(json).ok();
    let file = fields(json)?;
    let added = file.get("added_tokens").and_then(|list| serde_json::from_str::<Vec<Value>>(list.get()).ok());
    let vocab = fields(file.get("model")?.get())?.get("vocab").and_then(|vocab| fields(vocab.get()));
    let vocab = vocab.into_iter().flatten().filter_map(|(_, id)| id.get().parse().ok());
    vocab.chain(added.iter().flatten().filter_map(|token| token["id"].as_u64())).max()
}

impl Tokenizer {
    /// The tokenizer in a `tokenizer.json`, which gives ids alone.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            file: ModelFile::open(path.as_ref())?,
            add_special_tokens: true,
            max_length: None,
            pad_id: None,
            return_token_type_ids: false,
            return_attention_mask: false,
        })
    }

    fn check_max_length(&self, special_tokens: usize) -> Result<()> {
        let least = if self.add_special_tokens { special_tokens.max(1) } else { 1 };
        let length = self.max_length.unwrap_or(least);
        require!(
            (least..=MAX_PADDING).contains(&length),
            "max_length must be from {least} to {MAX_PADDING}, not {length}"
        );
        Ok(())
    }

    fn options(&self, model: &tokenizers::Tokenizer) -> EncodeOptions {
        let options = EncodeOptions::default().with_add_special_tokens(self.add_special_tokens);
        let Some(length) = self.max_length else { return options };
        let truncation = model.get_truncation().cloned().unwrap_or_else(|| TruncationParams::new(length));
        let options = options.with_truncation(truncation.with_max_length(length).with_stride(0));
        let Some(pad_id) = self.pad_id else { return options.without_padding() };
        let mut padding = model.get_padding().cloned().unwrap_or_default();
        (padding.strategy, padding.pad_to_multiple_of, padding.pad_id) =
            (PaddingStrategy::Fixed(length), None, pad_id);
        options.with_padding(padding)
    }

    fn encode(&self, inputs: &[Tensor]) -> Result<Encoding> {
        let model = &self.file.loaded()?.model;
        let texts: Inputs = match inputs {
            [_, _] => (lone_text(&inputs[..1])?, lone_text(&inputs[1..])?).into(),
            _ => lone_text(inputs)?.into(),
        };
        let encoding = guarded(|| model.encode(texts, &self.options(model)).wait())?.pop();
        encoding.ok_or_else(|| Error::internal("the tokenizers library gave no result"))
    }
}

impl Transform for Tokenizer {
    fn validate(&self) -> Result<()> {
        let model = &self.file.loaded()?.model;
        require!(self.pad_id.is_none() || self.max_length.is_some(), "pad_id needs a max_length to pad to");
        require!(self.pad_id <= Some(i32::MAX as u32), "pad_id must be at most {}", i32::MAX);
        let is_bounded = |PaddingParams { strategy, pad_to_multiple_of, .. }: &PaddingParams| {
            *pad_to_multiple_of <= Some(MAX_PADDING)
                && !matches!(*strategy, PaddingStrategy::Fixed(length) if length > MAX_PADDING)
        };
        require!(model.get_padding().is_none_or(is_bounded), "the file pads to more than {MAX_PADDING} ids");
        self.check_max_length(model.get_post_processor().single().n_special())
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let templates = self.file.loaded()?.model.get_post_processor();
        let template = match inputs.len() {
            1 => templates.single(),
            2 => templates.pair(),
            count => {
                return Err(Error::pipeline(format_args!("it takes one input column or two, not {count}")));
            }
        };
        inputs.chunks(1).try_for_each(|input| check_rank(texts_spec(input)?, &[0]))?;
        self.check_max_length(template.n_special())?;
        let columns = 1 + usize::from(self.return_token_type_ids) + usize::from(self.return_attention_mask);
        Ok(vec![Spec::new(DType::I32, [self.pad_id.and(self.max_length)]); columns])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let encoding = self.encode(inputs)?;
        let ids: &[i32] = bytemuck::cast_slice(encoding.ids());
        if ids.iter().any(|&id| id < 0) {
            return Err(Error::pipeline("the tokenizer has an id that int32 cannot hold"));
        }
        outputs.alloc(&[ids.len()])?.copy_from_slice(ids);
        for (is_wanted, values, usual) in [
            (self.return_token_type_ids, encoding.type_ids(), 0),
            (self.return_attention_mask, encoding.attention_mask(), 1),
        ] {
            if is_wanted {
                let column = outputs.alloc::<i32>(&[ids.len()])?;
                column.fill(usual);
                column
                    .iter_mut()
                    .zip(values.unwrap_or_default())
                    .for_each(|(slot, &value)| *slot = value.into());
            }
        }
        Ok(())
    }
}
