//! Every built-in source and transform, by name.
//!
//! A line here is all that a parameter struct needs to work in pipeline JSON. Its Python class and its entry
//! in the reference are generated from [`definitions`].

#[cfg(all(test, feature = "engine"))]
mod examples;
#[cfg(feature = "cli")]
mod inspect;
#[cfg(all(test, feature = "all-transforms"))]
mod pinned;
#[cfg(feature = "engine")]
mod pipeline;
#[cfg(feature = "engine")]
mod registry;

use std::borrow::Cow;
use std::sync::Arc;

#[cfg(feature = "cli")]
pub use inspect::{definitions, has_parameter, recognise, step_for};
#[cfg(feature = "engine")]
pub(crate) use pipeline::Builtins;
#[cfg(feature = "engine")]
pub use registry::{backends, preference};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::contract::{Origin, Transform, parse_parameters};
use crate::error::{Error, Result, suggestion};
use crate::kernels::{data, image};
#[cfg(feature = "text")]
use crate::text;
#[cfg(feature = "engine")]
use {crate::contract::backend::Placed, crate::sources, pipeline::source};

const GROUPS: &[&[Entry]] = &[
    #[cfg(feature = "engine")]
    SOURCES,
    #[cfg(feature = "records")]
    RECORDS,
    #[cfg(feature = "text")]
    TEXT,
    #[cfg(feature = "all-transforms")]
    KERNELS,
    SMALL_KERNELS,
    #[cfg(feature = "plugins")]
    &[transform::<crate::backends::plugin::Plugin>("transforms")],
    #[cfg(all(test, feature = "engine"))]
    examples::ENTRIES,
];

#[cfg(feature = "engine")]
const SOURCES: &[Entry] = &[
    source::<sources::ImageFolderOptions>(),
    source::<sources::RandomRowsOptions>(),
    source::<sources::labelled::AlbumOptions>(),
    source::<sources::labelled::CelebAOptions>(),
    source::<sources::labelled::Cifar10Options>(),
    source::<sources::labelled::Cifar100Options>(),
    source::<sources::labelled::CocoOptions>(),
    source::<sources::labelled::FashionMnistOptions>(),
    source::<sources::labelled::KMnistOptions>(),
    source::<sources::labelled::ManifestOptions>(),
    source::<sources::labelled::MnistOptions>(),
    source::<sources::labelled::VocOptions>(),
    #[cfg(feature = "mindrecord")]
    source::<sources::mindrecord::MindRecordOptions>(),
    #[cfg(feature = "arrow")]
    source::<sources::columnar::ArrowOptions>(),
    #[cfg(feature = "arrow")]
    source::<sources::columnar::ParquetOptions>(),
];

#[cfg(feature = "records")]
const RECORDS: &[Entry] = &[
    source::<sources::records::ClueOptions>(),
    source::<sources::records::CsvOptions>(),
    source::<sources::records::JsonLinesOptions>(),
    source::<sources::records::TarOptions>(),
    source::<sources::records::TextFileOptions>(),
    source::<sources::records::TfRecordOptions>(),
];

#[cfg(feature = "text")]
const TEXT: &[Entry] = &[
    transform::<text::AddToken>("text"),
    transform::<text::BasicTokenizer>("text"),
    transform::<text::BertTokenizer>("text"),
    transform::<text::CaseFold>("text"),
    transform::<text::FilterWikipediaXml>("text"),
    transform::<text::JiebaTokenizer>("text"),
    transform::<text::Lookup>("text"),
    transform::<text::MaskTokens>("text"),
    transform::<text::Ngram>("text"),
    transform::<text::NormalizeUtf8>("text"),
    transform::<text::RegexReplace>("text"),
    transform::<text::RegexTokenizer>("text"),
    transform::<text::SentencePieceTokenizer>("text"),
    transform::<text::SlidingWindow>("text"),
    transform::<text::ToNumber>("text"),
    transform::<text::ToVectors>("text"),
    transform::<text::Tokenizer>("text"),
    transform::<text::Truncate>("text"),
    transform::<text::TruncateSequencePair>("text"),
    transform::<text::UnicodeCharTokenizer>("text"),
    transform::<text::UnicodeScriptTokenizer>("text"),
    transform::<text::WhitespaceTokenizer>("text"),
    transform::<text::WordpieceTokenizer>("text"),
];

/// What a device needs before a model. These must fit in the smallest C library.
const SMALL_KERNELS: &[Entry] = &[
    transform::<data::Compose>("transforms"),
    transform::<data::Duplicate>("transforms"),
    transform::<data::OneHot>("transforms"),
    transform::<data::RandomApply>("transforms"),
    transform::<data::RandomChoice>("transforms"),
    transform::<data::TypeCast>("transforms"),
    transform::<image::Affine>("vision"),
    transform::<image::CenterCrop>("vision"),
    transform::<image::ConvertColor>("vision"),
    transform::<image::Crop>("vision"),
    transform::<image::Decode>("vision"),
    transform::<image::GaussianBlur>("vision"),
    transform::<image::HorizontalFlip>("vision"),
    transform::<image::HwcToChw>("vision"),
    transform::<image::Normalize>("vision"),
    transform::<image::Pad>("vision"),
    transform::<image::RandomAffine>("vision"),
    transform::<image::Rescale>("vision"),
    transform::<image::Resize>("vision"),
    transform::<image::Rotate>("vision"),
];

#[cfg(feature = "all-transforms")]
const KERNELS: &[Entry] = &[
    transform::<data::Abs>("transforms"),
    transform::<data::Add>("transforms"),
    transform::<data::Concatenate>("transforms"),
    transform::<data::Dequantize>("transforms"),
    transform::<data::Divide>("transforms"),
    transform::<data::Fill>("transforms"),
    transform::<data::Floor>("transforms"),
    transform::<data::Gather>("transforms"),
    transform::<data::L2Normalize>("transforms"),
    transform::<data::Mask>("transforms"),
    transform::<data::Maximum>("transforms"),
    transform::<data::Minimum>("transforms"),
    transform::<data::Multiply>("transforms"),
    transform::<data::PadEnd>("transforms"),
    transform::<data::Permute>("transforms"),
    transform::<data::Quantize>("transforms"),
    transform::<data::RandomOrder>("transforms"),
    transform::<data::Reshape>("transforms"),
    transform::<data::Slice>("transforms"),
    transform::<data::SpaceToDepth>("transforms"),
    transform::<data::Split>("transforms"),
    transform::<data::Stack>("transforms"),
    transform::<data::Subtract>("transforms"),
    transform::<data::Unique>("transforms"),
    transform::<image::AdjustBrightness>("vision"),
    transform::<image::AdjustContrast>("vision"),
    transform::<image::AdjustGamma>("vision"),
    transform::<image::AdjustHue>("vision"),
    transform::<image::AdjustSaturation>("vision"),
    transform::<image::AdjustSharpness>("vision"),
    transform::<image::AutoAugment>("vision"),
    transform::<image::AutoContrast>("vision"),
    transform::<image::BoundingBoxAugment>("vision"),
    transform::<image::CutMixBatch>("vision"),
    transform::<image::CutOut>("vision"),
    transform::<image::Equalize>("vision"),
    transform::<image::Erase>("vision"),
    transform::<image::FiveCrop>("vision"),
    transform::<image::Grayscale>("vision"),
    transform::<image::HsvToRgb>("vision"),
    transform::<image::Invert>("vision"),
    transform::<image::LinearTransformation>("vision"),
    transform::<image::MixUp>("vision"),
    transform::<image::MixUpBatch>("vision"),
    transform::<image::NormalizePad>("vision"),
    transform::<image::PadToSize>("vision"),
    transform::<image::Perspective>("vision"),
    transform::<image::Posterize>("vision"),
    transform::<image::RandAugment>("vision"),
    transform::<image::RandomAdjustSharpness>("vision"),
    transform::<image::RandomAutoContrast>("vision"),
    transform::<image::RandomColor>("vision"),
    transform::<image::RandomColorAdjust>("vision"),
    transform::<image::RandomCrop>("vision"),
    transform::<image::RandomCropDecodeResize>("vision"),
    transform::<image::RandomCropWithBBox>("vision"),
    transform::<image::RandomEqualize>("vision"),
    transform::<image::RandomErasing>("vision"),
    transform::<image::RandomGrayscale>("vision"),
    transform::<image::RandomHorizontalFlip>("vision"),
    transform::<image::RandomHorizontalFlipWithBBox>("vision"),
    transform::<image::RandomInvert>("vision"),
    transform::<image::RandomLighting>("vision"),
    transform::<image::RandomPerspective>("vision"),
    transform::<image::RandomPosterize>("vision"),
    transform::<image::RandomResize>("vision"),
    transform::<image::RandomResizeWithBBox>("vision"),
    transform::<image::RandomResizedCrop>("vision"),
    transform::<image::RandomResizedCropWithBBox>("vision"),
    transform::<image::RandomRotation>("vision"),
    transform::<image::RandomSelectSubpolicy>("vision"),
    transform::<image::RandomSharpness>("vision"),
    transform::<image::RandomSolarize>("vision"),
    transform::<image::RandomVerticalFlip>("vision"),
    transform::<image::RandomVerticalFlipWithBBox>("vision"),
    transform::<image::ResizeWithBBox>("vision"),
    transform::<image::ResizedCrop>("vision"),
    transform::<image::RgbToHsv>("vision"),
    transform::<image::SlicePatches>("vision"),
    transform::<image::Solarize>("vision"),
    transform::<image::TenCrop>("vision"),
    transform::<image::ToNumpy>("vision"),
    transform::<image::ToPil>("vision"),
    transform::<image::ToTensor>("vision"),
    transform::<image::ToType>("vision"),
    transform::<image::TrivialAugmentWide>("vision"),
    transform::<image::UniformAugment>("vision"),
    transform::<image::VerticalFlip>("vision"),
];

struct Entry {
    name: fn() -> Cow<'static, str>,
    /// The Python module of its class.
    module: &'static str,
    /// It holds all the documentation, which a small build has no room for.
    #[cfg(feature = "cli")]
    schema: fn() -> schemars::Schema,
    make: Make,
}

enum Make {
    #[cfg(feature = "engine")]
    Source(fn(Value, &Builtins) -> Result<crate::engine::plan::Kind>),
    Transform(fn(Value) -> Result<Arc<dyn Transform>>),
}

const fn entry<T: JsonSchema>(module: &'static str, make: Make) -> Entry {
    Entry {
        name: T::schema_name,
        module,
        #[cfg(feature = "cli")]
        schema: || schemars::schema_for!(T),
        make,
    }
}

const fn transform<T: Transform + DeserializeOwned + JsonSchema>(module: &'static str) -> Entry {
    let make = Make::Transform(|parameters| {
        let transform: T = parse_parameters(parameters)?;
        transform.validate()?;
        Ok(Arc::new(transform))
    });
    entry::<T>(module, make)
}

/// The transform of this name, with its parameters checked.
pub fn make_transform(name: &str, parameters: Value) -> Result<Arc<dyn Transform>> {
    make_transform_with(name, parameters, Vec::new())
}

/// Like [`make_transform`]. Where a parameter is a transform, `{"given": n}` stands for the n-th of `members`.
pub fn make_transform_with(
    name: &str,
    parameters: Value,
    members: Vec<Arc<dyn Transform>>,
) -> Result<Arc<dyn Transform>> {
    #[cfg(feature = "engine")]
    if let Some(device) = parameters.get(Placed::PARAMETER) {
        let (preference, mut own) =
            (preference(device.clone()).map_err(|error| error.in_operator(name))?, parameters);
        own.as_object_mut().map(|fields| fields.shift_remove(Placed::PARAMETER));
        return Ok(Arc::new(Placed::new(make_transform_with(name, own, members)?.into(), preference)));
    }
    match find(name)?.make {
        Make::Transform(make) => Origin::new(make_transform, members)
            .supply(|| make(parameters))
            .map_err(|error| error.in_operator(name)),
        #[cfg(feature = "engine")]
        Make::Source(_) => Err(Error::value(format_args!("'{name}' is a source, not a transform"))),
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    GROUPS.iter().copied().flatten()
}

fn find(name: &str) -> Result<&'static Entry> {
    entries().find(|entry| (entry.name)() == name).ok_or_else(|| {
        let names: Vec<_> = entries().map(|entry| (entry.name)()).collect();
        let hint = suggestion(name, names.iter().map(AsRef::as_ref));
        let build = if cfg!(feature = "default") { "" } else { " among the features of this build" };
        Error::value(format_args!("there is no step, source or transform named '{name}'{build}{hint}"))
    })
}
