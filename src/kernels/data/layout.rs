//! Copying a tensor's elements in another order: the one kernel of slices, gathers, transposes and broadcasts.

use smallvec::SmallVec;

use super::shapes::check_repeated_strings;
use crate::contract::Outputs;
use crate::error::Result;
use crate::tensor::{DType, Tensor};

/// Where the positions along one axis of the result lie in the source, in elements.
#[derive(Clone, Debug)]
pub(super) enum Axis {
    Strided { len: usize, step: isize },
    Listed(Vec<usize>),
}

impl Axis {
    const SINGLE: Self = Self::Strided { len: 1, step: 0 };

    pub fn len(&self) -> usize {
        match self {
            Self::Strided { len, .. } => *len,
            Self::Listed(offsets) => offsets.len(),
        }
    }

    #[inline(always)]
    pub fn offset(&self, position: usize) -> isize {
        match self {
            Self::Strided { step, .. } => step * position as isize,
            Self::Listed(offsets) => offsets[position] as isize,
        }
    }
}

/// For each element of a result, the element of the source that it is.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    start: isize,
    pub(super) axes: SmallVec<[Axis; 6]>,
}

impl Layout {
    /// Every element of a tensor of this shape, in its place.
    pub fn of(shape: &[usize]) -> Self {
        let step = |axis: usize| {
            shape[axis + 1..].iter().fold(1, |step: isize, &len| step.wrapping_mul(len as isize))
        };
        Self {
            start: 0,
            axes: (0..shape.len()).map(|axis| Axis::Strided { len: shape[axis], step: step(axis) }).collect(),
        }
    }

    /// A tensor of shape `own`, repeated to fill `shape`.
    pub fn broadcast(own: &[usize], shape: &[usize]) -> Self {
        let (mut layout, missing) = (Self::of(own), shape.len() - own.len());
        layout.axes.insert_many(0, std::iter::repeat_n(Axis::SINGLE, missing));
        for (axis, &len) in layout.axes.iter_mut().zip(shape).filter(|(axis, _)| axis.len() == 1) {
            *axis = Axis::Strided { len, step: 0 };
        }
        layout
    }

    /// Keeps `len` positions of an axis that is still whole, from `first` on and `step` apart.
    pub fn narrow(&mut self, axis: usize, first: usize, len: usize, step: isize) {
        let whole = std::mem::replace(&mut self.axes[axis], Axis::SINGLE);
        self.start += if len > 0 { whole.offset(first) } else { 0 };
        self.axes[axis] = Axis::Strided { len, step: if len > 1 { whole.offset(1) * step } else { 0 } };
    }

    /// Keeps these positions of an axis that is still whole.
    pub fn pick(&mut self, axis: usize, mut positions: Vec<usize>) {
        positions.iter_mut().for_each(|position| *position = self.axes[axis].offset(*position) as usize);
        self.axes[axis] = Axis::Listed(positions);
    }

    pub fn permuted(&self, order: impl IntoIterator<Item = usize>) -> Self {
        Self { start: self.start, axes: order.into_iter().map(|axis| self.axes[axis].clone()).collect() }
    }

    pub fn shape(&self) -> super::shapes::Shape {
        self.axes.iter().map(Axis::len).collect()
    }

    /// The same order in as few axes as can be, but at least two.
    pub fn merged(self) -> Self {
        let mut axes = SmallVec::<[Axis; 6]>::new();
        for axis in self.axes.into_iter().filter(|axis| !matches!(axis, Axis::Strided { len: 1, .. })) {
            match (axes.last_mut(), &axis) {
                (Some(Axis::Strided { len, step }), &Axis::Strided { len: inner_len, step: inner_step })
                    if *step == inner_step * inner_len as isize =>
                {
                    (*len, *step) = (*len * inner_len, inner_step);
                }
                _ => axes.push(axis),
            }
        }
        axes.insert_many(0, std::iter::repeat_n(Axis::SINGLE, 2usize.saturating_sub(axes.len())));
        Self { axes, ..self }
    }

    /// Adds the result, in this shape, to the outputs.
    pub fn write(self, input: &Tensor, shape: &[usize], outputs: &mut Outputs) -> Result<()> {
        let Some(size) = input.dtype().size() else {
            return pick_others(&[input], shape, outputs, |places, picked| {
                self.write(&places[0], shape, picked)
            });
        };
        let target = outputs.alloc_raw(input.dtype(), shape)?;
        if !target.is_empty() {
            self.merged().copy(input.raw()?, size, 0, target);
        }
        Ok(())
    }

    /// Fills `target` with the result's elements of `size` bytes, from the `first` on. The layout is merged.
    pub fn copy(&self, source: &[u8], size: usize, first: usize, target: &mut [u8]) {
        macro_rules! sized {
            ($($size:literal)*) => {
                match size {
                    $($size => self.copy_as::<[u8; $size]>(source.as_chunks().0, first, target.as_chunks_mut().0),)*
                    _ => unreachable!("no element has {size} bytes"),
                }
            };
        }
        sized!(1 2 4 8 16);
    }

    fn copy_as<T: Copy>(&self, source: &[T], mut next: usize, mut target: &mut [T]) {
        let [outer @ .., rows, columns] = &self.axes[..] else {
            unreachable!("a merged layout has two axes")
        };
        let width = columns.len();
        while !target.is_empty() {
            let (mut plane, mut start) = (next / width / rows.len(), self.start);
            for axis in outer.iter().rev() {
                start += axis.offset(plane % axis.len());
                plane /= axis.len();
            }
            let mut column = next % width;
            for row in next / width % rows.len()..rows.len() {
                let run;
                (run, target) = target.split_at_mut(target.len().min(width - column));
                copy_run(source, start + rows.offset(row), columns, std::mem::take(&mut column), run);
                next += run.len();
                if target.is_empty() {
                    break;
                }
            }
        }
    }
}

#[inline(always)]
fn copy_run<T: Copy>(source: &[T], start: isize, axis: &Axis, first: usize, run: &mut [T]) {
    /// Fewer elements are copied faster one by one than by a call.
    const SHORT: usize = 8;
    match *axis {
        Axis::Strided { step: 0, .. } => run.fill(source[start as usize]),
        Axis::Strided { step: 1, .. } if run.len() > SHORT => {
            run.copy_from_slice(&source[start as usize + first..][..run.len()]);
        }
        Axis::Strided { step, .. } => {
            let mut at = start + step * first as isize;
            for element in run {
                *element = source[at as usize];
                at += step;
            }
        }
        Axis::Listed(ref offsets) => {
            for (element, offset) in run.iter_mut().zip(&offsets[first..]) {
                *element = source[start as usize + offset];
            }
        }
    }
}

/// Does to tensors of strings or objects what `rearrange` does to numbers. It is given the elements' places.
pub(super) fn pick_others(
    inputs: &[&Tensor],
    shape: &[usize],
    outputs: &mut Outputs,
    rearrange: impl FnOnce(&[Tensor], &mut Outputs) -> Result<()>,
) -> Result<()> {
    let mut count = 0u64;
    let number = |input: &&Tensor| {
        let first = count;
        count += input.element_count() as u64;
        Tensor::new(&(first..count).collect::<Vec<_>>(), input.shape())
    };
    let mut picked = Vec::new();
    rearrange(&inputs.iter().map(number).collect::<Result<Vec<_>>>()?, &mut outputs.aside(&mut picked))?;
    let places = picked[0].values::<u64>()?;
    fn at<T: Clone>(elements: impl Iterator<Item = T>, places: &[u64]) -> Vec<T> {
        let elements: Vec<T> = elements.collect();
        places.iter().map(|&place| elements[place as usize].clone()).collect()
    }
    let inputs = inputs.iter().copied();
    let lengths: Vec<_> = inputs.clone().flat_map(Tensor::byte_strings).flatten().map(<[u8]>::len).collect();
    check_repeated_strings(places.iter().filter_map(|&at| Some(*lengths.get(at as usize)? as u64)).sum())?;
    outputs.push(match inputs.clone().next().map(Tensor::dtype) {
        Some(DType::Text) => Tensor::from_texts(&at(inputs.flat_map(Tensor::texts).flatten(), places), shape),
        Some(DType::Bytes) => {
            Tensor::from_byte_strings(&at(inputs.flat_map(Tensor::byte_strings).flatten(), places), shape)
        }
        _ => Tensor::from_objects(at(inputs.flat_map(Tensor::objects).flatten().cloned(), places), shape),
    }?);
    Ok(())
}
