//! Tensors: the values in a row's columns. All are dense and in row-major order.

mod buffer;
mod cast;
mod dtype;
mod halves;
mod join;
mod spec;
mod strings;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub(crate) use buffer::{Buffer, Recycler, Spare};
use bytes::Bytes;
pub(crate) use cast::convert;
pub use dtype::{DType, Element};
pub(crate) use halves::nearest as nearest_half;
#[cfg(feature = "engine")]
use ndarray::{ArrayView, Dimension};
use smallvec::SmallVec;
pub use spec::{Column, Schema, Spec};
use strings::Strings;

use crate::error::{Error, Result, require};

/// An element of a [`DType::Object`] tensor.
pub type Object = Arc<dyn Any + Send + Sync>;

/// An n-dimensional array of numbers, strings or opaque objects.
///
/// A clone copies the numbers, unless [`Tensor::into_shared`] was called first.
#[derive(Clone)]
pub struct Tensor {
    dtype: DType,
    is_pil: bool,
    shape: SmallVec<[usize; 4]>,
    data: Data,
}

const INLINE_BYTES: usize = 32;

enum Data {
    /// Labels and boxes are small enough to need no allocation.
    Inline([u64; INLINE_BYTES / 8], usize),
    Owned(Buffer),
    Shared(Bytes),
    Strings(Strings),
    Objects(Arc<[Object]>),
}

impl Clone for Data {
    fn clone(&self) -> Self {
        match self {
            Self::Inline(words, len) => Self::Inline(*words, *len),
            Self::Owned(buffer) => {
                let mut copy = Buffer::new(buffer.as_ref().len()).expect("out of memory");
                copy.as_mut().copy_from_slice(buffer.as_ref());
                Self::Owned(copy)
            }
            Self::Shared(bytes) => Self::Shared(bytes.clone()),
            Self::Strings(strings) => Self::Strings(strings.clone()),
            Self::Objects(objects) => Self::Objects(objects.clone()),
        }
    }
}

/// The bytes of a numeric tensor of this shape.
#[inline]
pub(crate) fn byte_len(dtype: DType, shape: &[usize]) -> Result<usize> {
    let size = dtype.size().ok_or_else(|| not_numeric(dtype))?;
    let len = shape.iter().try_fold(size, |len, &axis| len.checked_mul(axis));
    len.ok_or_else(|| Error::sample(format_args!("a tensor of shape {shape:?} is too large")))
}

fn not_numeric(dtype: DType) -> Error {
    Error::sample(format_args!("expected a numeric tensor, not {dtype}"))
}

#[inline]
fn check_count(count: usize, shape: &[usize]) -> Result<()> {
    let expected = shape.iter().try_fold(1, |len: usize, &axis| len.checked_mul(axis));
    require!(expected == Some(count), "{count} elements do not make a tensor of shape {shape:?}");
    Ok(())
}

impl Tensor {
    /// A copy of these numbers.
    pub fn new<T: Element>(values: &[T], shape: &[usize]) -> Result<Self> {
        Self::from_raw(T::DTYPE, bytemuck::cast_slice(values), shape)
    }

    /// A copy of these numbers, given as bytes in the machine's order.
    pub fn from_raw(dtype: DType, bytes: &[u8], shape: &[usize]) -> Result<Self> {
        let len = byte_len(dtype, shape)?;
        require!(len == bytes.len(), "{} bytes do not make a {dtype} tensor of shape {shape:?}", bytes.len());
        let mut tensor = Self::zeros(dtype, shape)?;
        tensor.raw_mut()?.copy_from_slice(bytes);
        Ok(tensor)
    }

    /// A tensor over numbers that lie elsewhere. They are copied only to align them, or to write to them.
    pub fn from_owner(
        dtype: DType,
        owner: impl AsRef<[u8]> + Send + 'static,
        shape: &[usize],
    ) -> Result<Self> {
        let (bytes, len) = (Bytes::from_owner(owner), byte_len(dtype, shape)?);
        require!(len == bytes.len(), "{} bytes do not make a {dtype} tensor of shape {shape:?}", bytes.len());
        if !bytes.as_ptr().addr().is_multiple_of(byte_len(dtype, &[])?) {
            return Self::from_raw(dtype, &bytes, shape);
        }
        Ok(Self { dtype, is_pil: false, shape: SmallVec::from_slice(shape), data: Data::Shared(bytes) })
    }

    /// A numeric tensor of zeros.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::with_memory(dtype, shape, Buffer::new)
    }

    /// One number, of shape `[]`.
    #[inline]
    pub fn scalar<T: Element>(value: T) -> Self {
        let mut words = [0u64; INLINE_BYTES / 8];
        bytemuck::bytes_of_mut(&mut words)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self {
            dtype: T::DTYPE,
            is_pil: false,
            shape: SmallVec::new(),
            data: Data::Inline(words, size_of::<T>()),
        }
    }

    /// A [`DType::Text`] tensor.
    #[inline]
    pub fn from_texts<S: AsRef<str>>(texts: &[S], shape: &[usize]) -> Result<Self> {
        Self::collect_texts(texts.iter().map(AsRef::as_ref), shape)
    }

    /// A [`DType::Text`] tensor, from an iterator that is cheap to go through twice.
    #[inline]
    pub fn collect_texts<'a>(texts: impl Iterator<Item = &'a str> + Clone, shape: &[usize]) -> Result<Self> {
        Self::from_strings(DType::Text, texts.map(str::as_bytes), shape)
    }

    /// A [`DType::Bytes`] tensor.
    pub fn from_byte_strings<S: AsRef<[u8]>>(strings: &[S], shape: &[usize]) -> Result<Self> {
        Self::from_strings(DType::Bytes, strings.iter().map(AsRef::as_ref), shape)
    }

    /// A [`DType::Object`] tensor.
    pub fn from_objects(objects: Vec<Object>, shape: &[usize]) -> Result<Self> {
        check_count(objects.len(), shape)?;
        Ok(Self {
            dtype: DType::Object,
            is_pil: false,
            shape: shape.into(),
            data: Data::Objects(objects.into()),
        })
    }

    #[inline]
    fn from_strings<'a>(
        dtype: DType,
        strings: impl Iterator<Item = &'a [u8]> + Clone,
        shape: &[usize],
    ) -> Result<Self> {
        let strings = Strings::new(strings);
        check_count(strings.len(), shape)?;
        Ok(Self { dtype, is_pil: false, shape: SmallVec::from_slice(shape), data: Data::Strings(strings) })
    }

    /// A numeric tensor in memory from `allocate` unless it is tiny.
    #[inline]
    pub(crate) fn with_memory(
        dtype: DType,
        shape: &[usize],
        allocate: impl FnOnce(usize) -> Result<Buffer>,
    ) -> Result<Self> {
        let data = match byte_len(dtype, shape)? {
            len @ ..=INLINE_BYTES => Data::Inline(Default::default(), len),
            len => Data::Owned(allocate(len)?),
        };
        Ok(Self { dtype, is_pil: false, shape: SmallVec::from_slice(shape), data })
    }

    /// A numeric tensor over a buffer of just its size.
    pub(crate) fn from_buffer(dtype: DType, shape: &[usize], buffer: Buffer) -> Self {
        Self { dtype, is_pil: false, shape: shape.into(), data: Data::Owned(buffer) }
    }

    /// A numeric tensor over aligned memory of just its size, which it never writes to.
    pub(crate) fn from_shared(dtype: DType, shape: &[usize], memory: Bytes) -> Self {
        Self { dtype, is_pil: false, shape: shape.into(), data: Data::Shared(memory) }
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether it stands for a PIL image: uint8 of shape `[H, W]`, `[H, W, 3]` or `[H, W, 4]`. Image transforms
    /// then give Pillow's pixels in place of OpenCV's, and Python code gets a `PIL.Image.Image`.
    #[inline]
    pub fn is_pil(&self) -> bool {
        self.is_pil
    }

    /// The same values, standing for a PIL image or for an array.
    #[must_use]
    pub fn with_pil(self, is_pil: bool) -> Self {
        Self { is_pil, ..self }
    }

    /// The number of elements.
    #[inline]
    pub fn element_count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The numbers, as bytes in the machine's order.
    #[inline]
    pub fn raw(&self) -> Result<&[u8]> {
        match &self.data {
            Data::Inline(words, len) => Ok(&bytemuck::bytes_of(words)[..*len]),
            Data::Owned(buffer) => Ok(buffer.as_ref()),
            Data::Shared(bytes) => Ok(bytes),
            Data::Strings(_) | Data::Objects(_) => Err(not_numeric(self.dtype)),
        }
    }

    /// The numbers as writable bytes. Shared memory is copied first, so no other tensor changes.
    #[inline]
    pub fn raw_mut(&mut self) -> Result<&mut [u8]> {
        if let Data::Shared(bytes) = &self.data {
            let mut copy = Buffer::new(bytes.len())?;
            copy.as_mut().copy_from_slice(bytes);
            self.data = Data::Owned(copy);
        }
        match &mut self.data {
            Data::Inline(words, len) => Ok(&mut bytemuck::bytes_of_mut(words)[..*len]),
            Data::Owned(buffer) => Ok(buffer.as_mut()),
            Data::Shared(_) | Data::Strings(_) | Data::Objects(_) => Err(not_numeric(self.dtype)),
        }
    }

    /// The numbers. Fails if they are of another type.
    #[inline]
    pub fn values<T: Element>(&self) -> Result<&[T]> {
        self.expect(T::DTYPE)?;
        match self.raw()? {
            [] => Ok(&[]),
            raw => bytemuck::checked::try_cast_slice(raw).map_err(Error::sample),
        }
    }

    /// The only number of the tensor.
    pub fn item<T: Element>(&self) -> Result<T> {
        match self.values()? {
            [value] => Ok(*value),
            _ => Err(Error::sample(format_args!("expected one value, not {}", Spec::of(self)))),
        }
    }

    /// An ndarray view. Fails if the type or the rank is another.
    #[cfg(feature = "engine")]
    pub fn view<T: Element, D: Dimension>(&self) -> Result<ArrayView<'_, T, D>> {
        let view = ArrayView::from_shape(self.shape(), self.values()?).map_err(Error::sample)?;
        view.into_dimensionality().map_err(|_| {
            Error::sample(format_args!("expected {} axes, not {}", D::NDIM.unwrap_or(0), Spec::of(self)))
        })
    }

    /// The elements of a text tensor.
    #[inline]
    pub fn texts(&self) -> Result<impl ExactSizeIterator<Item = &str> + Clone> {
        self.expect(DType::Text)?;
        // Text tensors are only ever made from `str`s, so the default is never taken.
        Ok(self.byte_strings()?.map(|bytes| str::from_utf8(bytes).unwrap_or_default()))
    }

    /// The elements of a bytes or text tensor.
    #[inline]
    pub fn byte_strings(&self) -> Result<impl ExactSizeIterator<Item = &[u8]> + Clone> {
        match &self.data {
            Data::Strings(strings) => Ok(strings.iter()),
            _ => Err(Error::sample(format_args!("expected strings, not {}", self.dtype))),
        }
    }

    /// The elements of an object tensor.
    pub fn objects(&self) -> Result<&[Object]> {
        match &self.data {
            Data::Objects(objects) => Ok(objects),
            _ => Err(Error::sample(format_args!("expected objects, not {}", self.dtype))),
        }
    }

    /// The same elements in another shape.
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        check_count(self.element_count(), shape)?;
        self.shape = shape.into();
        Ok(self)
    }

    /// The same tensor, whose clones share its memory from now on.
    #[must_use]
    pub fn into_shared(self) -> Self {
        match self.data {
            Data::Owned(buffer) => Self { data: Data::Shared(Bytes::from_owner(buffer)), ..self },
            _ => self,
        }
    }

    /// The memory that the tensor holds. An opaque object counts as a kilobyte.
    #[inline]
    pub fn footprint(&self) -> usize {
        size_of::<Self>()
            + match &self.data {
                Data::Inline(..) => 0,
                Data::Owned(buffer) => buffer.capacity(),
                Data::Shared(bytes) => bytes.len(),
                Data::Strings(strings) => strings.footprint(),
                Data::Objects(objects) => objects.len() << 10,
            }
    }

    /// A hash of some tensors' types, shapes and elements. Objects add their number alone.
    pub(crate) fn digest<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> u64 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        for tensor in tensors {
            hash.update(Spec::of(tensor).to_string().as_bytes());
            hash.update(tensor.raw().unwrap_or_default());
            for string in tensor.byte_strings().into_iter().flatten() {
                hash.update(&(string.len() as u64).to_le_bytes());
                hash.update(string);
            }
        }
        hash.digest()
    }

    /// Drops the tensor and keeps its memory for the worker's next one.
    #[inline]
    pub(crate) fn retire(self, spare: &mut Spare) {
        if let Data::Owned(buffer) = self.data {
            spare.give_back(buffer);
        }
    }

    #[inline]
    fn expect(&self, dtype: DType) -> Result<()> {
        if self.dtype == dtype {
            return Ok(());
        }
        Err(Error::sample(format_args!("expected a {dtype} tensor, not {}", Spec::of(self))))
    }
}

/// The scalar `false`, which owns no memory.
impl Default for Tensor {
    #[inline]
    fn default() -> Self {
        Self::scalar(false)
    }
}

/// Equal types, shapes and bytes; so a NaN equals itself. Objects are equal if they are the same one.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.dtype == other.dtype
            && self.shape == other.shape
            && match (&self.data, &other.data) {
                (Data::Strings(a), Data::Strings(b)) => a == b,
                (Data::Objects(a), Data::Objects(b)) => a.iter().zip(&b[..]).all(|(a, b)| Arc::ptr_eq(a, b)),
                _ => self.raw().ok() == other.raw().ok(),
            }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 16;
        fn list<T: fmt::Debug>(f: &mut fmt::Formatter<'_>, items: impl Iterator<Item = T>) -> fmt::Result {
            f.debug_list().entries(items.take(SHOWN)).finish()
        }
        macro_rules! first_elements {
            ($($rust:ty),*) => {$(
                if let Ok(values) = self.values::<$rust>() {
                    list(f, values.iter())?;
                }
            )*};
        }
        write!(f, "{} ", Spec::of(self))?;
        first_elements!(bool, i8, i16, i32, i64, u8, u16, u32, u64, half::f16, f32, f64);
        if let Ok(strings) = self.byte_strings() {
            list(f, strings.map(String::from_utf8_lossy))?;
        }
        f.write_str(if self.element_count() > SHOWN { "..." } else { "" })
    }
}
